package dev.glovebox.store;

import java.util.List;

/** The disks that a crash would otherwise leave with nothing to refer to them. */
public final class LooseDiskTable {
    private final Database database;

    LooseDiskTable(Database database) {
        this.database = database;
    }

    public void add(String id) {
        database.execute("INSERT INTO loose_disks (id) VALUES (?) ON CONFLICT DO NOTHING", id);
    }

    public void remove(String id) {
        database.execute("DELETE FROM loose_disks WHERE id = ?", id);
    }

    public List<String> all() {
        return database.query(handle ->
                handle.select("SELECT id FROM loose_disks").mapTo(String.class).list());
    }
}
