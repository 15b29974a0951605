package dev.glovebox.store;

import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Where each standing part of a worker stands, and when it next has something to do. */
public final class StateTable {
    public enum Kind {
        SYNC,
        PACERS,
        SCHEDULE,
        WEBHOOK,
        MIRROR,
        GRANT,
        AUTHORIZATION,
        DISABLED
    }

    public record Key(String workerId, Kind kind, String name) {}

    private final Database database;

    StateTable(Database database) {
        this.database = database;
    }

    public Optional<String> find(Key key) {
        return database
                .select(
                        (row, _) -> row.getString(1),
                        "SELECT state FROM worker_states WHERE worker_id = ? AND kind = ? AND name = ?",
                        key.workerId(),
                        key.kind().name(),
                        key.name())
                .stream()
                .findFirst();
    }

    public List<String> names(String workerId, Kind kind) {
        return database.select(
                (row, _) -> row.getString(1),
                "SELECT name FROM worker_states WHERE worker_id = ? AND kind = ? ORDER BY name",
                workerId,
                kind.name());
    }

    public void put(Key key, String sealed, @Nullable Instant due) {
        database.execute(
                Lock.worker(key.workerId()),
                """
                INSERT INTO worker_states (worker_id, kind, name, state, due_at) VALUES (?, ?, ?, ?, ?)
                ON CONFLICT (worker_id, kind, name) DO UPDATE SET state = excluded.state, due_at = excluded.due_at""",
                key.workerId(),
                key.kind().name(),
                key.name(),
                sealed,
                Columns.millis(due));
    }

    public void setDue(Key key, @Nullable Instant due) {
        database.execute(
                Lock.worker(key.workerId()),
                "UPDATE worker_states SET due_at = ? WHERE worker_id = ? AND kind = ? AND name = ?",
                Columns.millis(due),
                key.workerId(),
                key.kind().name(),
                key.name());
    }

    /** Returns whether there was one. */
    public boolean delete(Key key) {
        return database.execute(
                        Lock.worker(key.workerId()),
                        "DELETE FROM worker_states WHERE worker_id = ? AND kind = ? AND name = ?",
                        key.workerId(),
                        key.kind().name(),
                        key.name())
                > 0;
    }

    public List<Key> due(Instant now) {
        return database.select(
                (row, _) ->
                        new Key(row.getString("worker_id"), Kind.valueOf(row.getString("kind")), row.getString("name")),
                "SELECT worker_id, kind, worker_states.name FROM worker_states JOIN workers ON id = worker_id WHERE due_at <= ? AND NOT deleted ORDER BY due_at",
                now.toEpochMilli());
    }
}
