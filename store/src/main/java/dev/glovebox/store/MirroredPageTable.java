package dev.glovebox.store;

import java.util.List;
import java.util.Optional;

/** Which Notion page stands for each row. */
public final class MirroredPageTable {
    private static final String OF_DATABASE = " FROM mirrored_pages AS page WHERE worker_id = ? AND database_key = ?";

    private final Database database;

    MirroredPageTable(Database database) {
        this.database = database;
    }

    public Optional<String> find(String workerId, String databaseKey, String rowKey) {
        return database
                .select(
                        (row, _) -> row.getString(1),
                        "SELECT page_id" + OF_DATABASE + " AND row_key = ? AND page_id != ''",
                        workerId,
                        databaseKey,
                        rowKey)
                .stream()
                .findFirst();
    }

    /** @param pageId empty if it is about to be made */
    public void put(String workerId, String databaseKey, String rowKey, String pageId) {
        database.execute("""
                INSERT INTO mirrored_pages (worker_id, database_key, row_key, page_id) VALUES (?, ?, ?, ?)
                ON CONFLICT (worker_id, database_key, row_key) DO UPDATE SET page_id = excluded.page_id""", workerId, databaseKey, rowKey, pageId);
    }

    /** The keys of some whose rows are gone. */
    public List<String> orphans(String workerId, String databaseKey, int limit) {
        return database.select(
                (row, _) -> row.getString(1),
                "SELECT row_key" + OF_DATABASE
                        + " AND NOT EXISTS (SELECT 1 FROM worker_rows WHERE worker_id = page.worker_id AND database_key = page.database_key AND row_key = page.row_key) LIMIT ?",
                workerId,
                databaseKey,
                limit);
    }

    public void delete(String workerId, String databaseKey, String rowKey) {
        database.execute("DELETE" + OF_DATABASE + " AND row_key = ?", workerId, databaseKey, rowKey);
    }

    public void deleteAll(String workerId, String databaseKey) {
        database.execute("DELETE" + OF_DATABASE, workerId, databaseKey);
    }
}
