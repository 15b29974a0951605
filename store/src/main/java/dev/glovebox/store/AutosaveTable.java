package dev.glovebox.store;

import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** How far a fleet has saved the disks of sessions that still run, and which losses nobody has been told of. */
public final class AutosaveTable {
    /**
     * @param savedAt what the session wrote before this is in the bucket
     * @param bytes of its root disk
     */
    public record Autosave(Instant savedAt, long bytes) {}

    private final Database database;

    AutosaveTable(Database database) {
        this.database = database;
    }

    /** Before anything is sent, so that {@link #removeEnded} finds it. */
    public void begin(String sessionId, Autosave first) {
        database.execute(
                "INSERT INTO autosaves (session_id, saved_at, bytes) VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
                sessionId,
                first.savedAt().toEpochMilli(),
                first.bytes());
    }

    public void advance(String sessionId, Autosave next) {
        database.execute(
                "UPDATE autosaves SET saved_at = ?, bytes = ? WHERE session_id = ?",
                next.savedAt().toEpochMilli(),
                next.bytes(),
                sessionId);
    }

    /** For the transaction that ends a lost session, whose caller then keeps or forgets the saved disk. */
    public Optional<Autosave> take(String sessionId) {
        return database.selectOne(
                (row, _) -> new Autosave(Columns.instant(row, "saved_at"), row.getLong("bytes")),
                "DELETE FROM autosaves WHERE session_id = ? RETURNING saved_at, bytes",
                sessionId);
    }

    /** Forgets the saves of the sessions that have ended or been deleted. */
    public void removeEnded() {
        database.atomically(Lock.FORGOTTEN_DISKS, () -> {
            List<String> ended = database.texts("""
                    DELETE FROM autosaves WHERE NOT EXISTS
                    (SELECT 1 FROM sessions WHERE id = autosaves.session_id AND stopped_at IS NULL) RETURNING session_id""");
            ended.forEach(sessionId -> database.savedDisks().forget(Snapshot.autosaveIdFor(sessionId)));
        });
    }

    public void addLoss(String sessionId) {
        database.execute("INSERT INTO unreported_losses (session_id) VALUES (?) ON CONFLICT DO NOTHING", sessionId);
    }

    public boolean hasLoss(String sessionId) {
        return !database.texts("SELECT session_id FROM unreported_losses WHERE session_id = ?", sessionId)
                .isEmpty();
    }

    /** Returns true to one caller, who must pass the news on. */
    public boolean takeLoss(String sessionId) {
        return database.execute("DELETE FROM unreported_losses WHERE session_id = ?", sessionId) == 1;
    }
}
