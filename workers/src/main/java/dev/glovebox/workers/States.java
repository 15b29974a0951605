package dev.glovebox.workers;

import dev.glovebox.store.StateTable;
import dev.glovebox.store.Worker;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The state of each standing part of a worker. A change that depends on one reads it in the same transaction. */
final class States {
    private final StateTable table;
    private final Vault vault;
    private final Runnable onDue;

    States(StateTable table, Vault vault, Runnable onDue) {
        this.table = table;
        this.vault = vault;
        this.onDue = onDue;
    }

    static StateTable.Key key(Worker worker, StateTable.Kind kind, String name) {
        return new StateTable.Key(worker.id(), kind, name);
    }

    <T> Optional<T> find(StateTable.Key key, Class<T> type) {
        return table.find(key).map(stored -> vault.open(owner(key), stored, type));
    }

    List<String> names(Worker worker, StateTable.Kind kind) {
        return table.names(worker.id(), kind);
    }

    void put(StateTable.Key key, Object state, @Nullable Instant due) {
        table.put(key, vault.seal(owner(key), state), due);
        onDue.run();
    }

    /** Does nothing if there is no such state. */
    void setDue(StateTable.Key key, @Nullable Instant due) {
        table.setDue(key, due);
        onDue.run();
    }

    boolean delete(StateTable.Key key) {
        return table.delete(key);
    }

    private static String owner(StateTable.Key key) {
        return key.workerId() + " " + key.kind().name() + " " + key.name();
    }
}
