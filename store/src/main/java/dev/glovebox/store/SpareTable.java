package dev.glovebox.store;

import java.util.List;

/** The guests that have no owner yet. */
public final class SpareTable {
    public record Names(String sandboxId, String sessionId) {}

    private final Database database;

    SpareTable(Database database) {
        this.database = database;
    }

    public void insert(Names names, String node) {
        database.execute(
                "INSERT INTO spares (session_id, sandbox_id, node) VALUES (?, ?, ?)",
                names.sessionId(),
                names.sandboxId(),
                node);
    }

    public void delete(String sessionId) {
        database.execute("DELETE FROM spares WHERE session_id = ?", sessionId);
    }

    public List<Names> of(String node) {
        return database.select(
                (row, _) -> new Names(row.getString(1), row.getString(2)),
                "SELECT sandbox_id, session_id FROM spares WHERE node = ?",
                node);
    }
}
