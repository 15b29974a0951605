package dev.glovebox.store;

/** Locks between nodes. One lasts until it is released, or its node is lost. Within a node they exclude nothing. */
public final class ClaimTable {
    private final Database database;

    ClaimTable(Database database) {
        this.database = database;
    }

    /** @param ticket new each time, so that a release that comes late cannot undo a later claim */
    public boolean take(String name, String node, String ticket) {
        return database.execute("""
            INSERT INTO claims (name, node, ticket) VALUES (?, ?, ?)
            ON CONFLICT (name) DO UPDATE SET ticket = excluded.ticket WHERE claims.node = excluded.node""", name, node, ticket) == 1;
    }

    public void release(String name, String ticket) {
        database.execute("DELETE FROM claims WHERE name = ? AND ticket = ?", name, ticket);
    }

    void releaseAll(String node) {
        database.execute("DELETE FROM claims WHERE node = ?", node);
    }
}
