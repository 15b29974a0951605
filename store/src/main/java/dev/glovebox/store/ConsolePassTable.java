package dev.glovebox.store;

import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The console's sign-in links, and the browsers that are signed in. */
public final class ConsolePassTable {
    private static final int MAX_FOR_A_HOLDER = 100;

    /** @param sealedToken null for the operator */
    public record Pass(String id, @Nullable String sealedToken, Instant expiresAt) {}

    private final Database database;

    ConsolePassTable(Database database) {
        this.database = database;
    }

    /** Of one holder's too many, the oldest ends. */
    public void insert(String digest, boolean isLink, String holder, Pass pass, Instant now) {
        database.execute("DELETE FROM console_passes WHERE expires_at <= ?", now.toEpochMilli());
        database.atomically(Lock.consoleHolder(holder), () -> {
            database.execute("""
                DELETE FROM console_passes WHERE digest IN (
                    SELECT digest FROM console_passes WHERE holder = ? AND is_link = ? ORDER BY expires_at DESC LIMIT ? OFFSET ?)""", holder, isLink, MAX_FOR_A_HOLDER, MAX_FOR_A_HOLDER - 1);
            database.execute(
                    "INSERT INTO console_passes (digest, id, is_link, token, holder, expires_at) VALUES (?, ?, ?, ?, ?, ?)",
                    digest,
                    pass.id(),
                    isLink,
                    pass.sealedToken(),
                    holder,
                    pass.expiresAt().toEpochMilli());
        });
    }

    /** True for one caller at most. */
    public boolean useLink(String digest, Instant now) {
        return database.execute(
                        "DELETE FROM console_passes WHERE digest = ? AND is_link AND expires_at > ?",
                        digest,
                        now.toEpochMilli())
                == 1;
    }

    public Optional<Pass> findBrowser(String digest, Instant now) {
        return database.selectOne(
                (row, _) -> new Pass(row.getString("id"), row.getString("token"), Columns.instant(row, "expires_at")),
                "SELECT * FROM console_passes WHERE digest = ? AND NOT is_link AND expires_at > ?",
                digest,
                now.toEpochMilli());
    }

    public boolean exists(String holder, String id, Instant now) {
        return database.selectOne(
                        (_, _) -> true,
                        "SELECT 1 FROM console_passes WHERE holder = ? AND id = ? AND expires_at > ?",
                        holder,
                        id,
                        now.toEpochMilli())
                .isPresent();
    }

    public void delete(String digest) {
        database.execute("DELETE FROM console_passes WHERE digest = ?", digest);
    }

    public void deleteAll() {
        database.execute("DELETE FROM console_passes");
    }
}
