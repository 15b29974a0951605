package dev.glovebox.store;

import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The requests that came with an idempotency key. */
public final class IdempotencyTable {
    /** @param reply sealed; null if none was kept */
    public record Entry(String fingerprint, @Nullable String reply) {}

    /** About what a key takes without its reply. */
    public static final int ROW_BYTES = 500;

    private static final String OF_KEY = " WHERE team = ? AND project = ? AND name = ?";

    private final Database database;

    IdempotencyTable(Database database) {
        this.database = database;
    }

    /** Records the key as in progress, unless it is known already. Returns what was known. */
    public Optional<Entry> claim(Project project, String key, String fingerprint, Instant now, Duration retention) {
        database.execute(
                "DELETE FROM idempotency_keys WHERE created_at < ?",
                now.minus(retention).toEpochMilli());
        return database.inTransaction(Lock.idempotencyKey(project, key), () -> {
            Optional<Entry> known = database
                    .select(
                            (row, _) -> new Entry(row.getString("fingerprint"), row.getString("reply")),
                            "SELECT * FROM idempotency_keys" + OF_KEY,
                            project.team(),
                            project.name(),
                            key)
                    .stream()
                    .findFirst();
            if (known.isEmpty()) {
                database.execute(
                        "INSERT INTO idempotency_keys (team, project, name, fingerprint, created_at) VALUES (?, ?, ?, ?, ?)",
                        project.team(),
                        project.name(),
                        key,
                        fingerprint,
                        now.toEpochMilli());
            }
            return known;
        });
    }

    public void setReply(Project project, String key, String sealed) {
        database.execute("UPDATE idempotency_keys SET reply = ?" + OF_KEY, sealed, project.team(), project.name(), key);
    }

    /** Does nothing once it has a reply. */
    public void release(Project project, String key) {
        database.execute(
                "DELETE FROM idempotency_keys" + OF_KEY + " AND reply IS NULL", project.team(), project.name(), key);
    }

    /** Forgets the project's oldest keys beyond that size. */
    public void trim(Project project, long bytes) {
        database.execute("""
DELETE FROM idempotency_keys WHERE team = ? AND project = ? AND name IN (
    SELECT name FROM (
        SELECT name, sum(? + coalesce(octet_length(reply), 0)) OVER (ORDER BY created_at DESC, name) AS total
        FROM idempotency_keys WHERE team = ? AND project = ?) AS sized
WHERE total > ?)""", project.team(), project.name(), ROW_BYTES, project.team(), project.name(), bytes);
    }
}
