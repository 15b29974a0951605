package dev.glovebox.store;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.jdbi.v3.core.Jdbi;
import org.jdbi.v3.core.JdbiException;

/** Seals the variables that format 11 kept as plain text in each sandbox's settings. SQL could not: it has no key. */
final class EnvironmentMigration {
    private static final int BATCH = 100;

    private EnvironmentMigration() {}

    /** It carries on where an interrupted run ended. */
    static void run(Database database, Path directory) throws IOException {
        SandboxTable table = database.sandboxes();
        // A quote within a string is escaped, so only the member itself matches.
        List<String> ids = database.texts("SELECT id FROM sandboxes WHERE settings LIKE '%\"environment\":{\"%'");
        for (int from = 0; from < ids.size(); from += BATCH) {
            List<String> batch = ids.subList(from, Math.min(ids.size(), from + BATCH));
            database.inBulk(() -> batch.forEach(id -> database.atomically(
                    Lock.sandbox(id),
                    () -> table.find(id)
                            .ifPresent(sandbox -> table.setSettings(id, sandbox.settings(), sandbox.updatedAt())))));
        }
        if (database.dialect() == Dialect.SQLITE
                && (!ids.isEmpty() || database.texts("PRAGMA user_version").contains("0"))) {
            rewriteFile(directory);
        }
    }

    /** Free pages and the log still hold the old text, also that of sandboxes which were deleted long ago. */
    private static void rewriteFile(Path directory) throws IOException {
        try {
            // SQLite refuses this on a connection that keeps statements prepared.
            Jdbi.create("jdbc:sqlite:" + directory.resolve(SqliteEngine.FILE)).useHandle(handle -> {
                // The server's /tmp is too small for a copy of the database.
                handle.execute("PRAGMA temp_store_directory = '%s'"
                        .formatted(directory.toString().replace("'", "''")));
                try {
                    handle.execute("VACUUM");
                } finally {
                    handle.execute("PRAGMA temp_store_directory = ''");
                }
                if (handle.select("PRAGMA wal_checkpoint(TRUNCATE)")
                        .mapTo(Boolean.class)
                        .one()) {
                    throw new IllegalStateException("another program is reading it");
                }
                handle.execute("PRAGMA user_version = 1");
            });
        } catch (JdbiException | IllegalStateException e) {
            throw new IOException(
                    "cannot clear unsealed variables out of the database, which needs room for two more copies of it: "
                            + e.getMessage(),
                    e);
        }
    }
}
