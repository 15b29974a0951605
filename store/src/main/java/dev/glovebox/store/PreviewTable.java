package dev.glovebox.store;

import java.util.Optional;

/** Which session a preview's subdomain last led to, for the nodes that do not run it. */
public final class PreviewTable {
    private final Database database;

    PreviewTable(Database database) {
        this.database = database;
    }

    public void put(String subdomain, String sessionId) {
        database.execute(
                "INSERT INTO previews (subdomain, session_id) VALUES (?, ?) ON CONFLICT (subdomain) DO UPDATE SET session_id = excluded.session_id",
                subdomain,
                sessionId);
    }

    /** Empty unless that session runs. */
    public Optional<String> nodeOf(String subdomain) {
        return database.selectOne(
                (row, _) -> row.getString(1),
                "SELECT node FROM previews JOIN sessions ON id = session_id WHERE subdomain = ? AND stopped_at IS NULL",
                subdomain);
    }
}
