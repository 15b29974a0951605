package dev.glovebox.store;

import java.util.List;

/** The disks that a crash would otherwise leave with nothing to refer to them. */
public final class LooseDiskTable {
    private final Database database;

    LooseDiskTable(Database database) {
        this.database = database;
    }

    public void add(String id, String node) {
        database.execute("INSERT INTO loose_disks (id, node) VALUES (?, ?) ON CONFLICT DO NOTHING", id, node);
    }

    public void remove(String id) {
        database.execute("DELETE FROM loose_disks WHERE id = ?", id);
    }

    /** It waits for a transaction that is changing that, whose answer may have been lost. */
    public boolean has(String id) {
        return database.inTransaction(
                Lock.disk(id),
                () -> !database.texts("SELECT id FROM loose_disks WHERE id = ?", id)
                        .isEmpty());
    }

    public List<String> of(String node) {
        return database.select((row, _) -> row.getString(1), "SELECT id FROM loose_disks WHERE node = ?", node);
    }
}
