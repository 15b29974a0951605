package dev.glovebox.store;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The rows that syncs have written. */
public final class RowTable {
    public static final int MAX_ROW_CHARACTERS = 512 * 1024;

    private static final int MAX_APPLIED_CHARACTERS = 64 * 1024 * 1024;
    private static final int PAGE_CHARACTERS = 512 * 1024;
    private static final int ROWS_AT_ONCE = 32;
    private static final String OF_DATABASE = " FROM worker_rows WHERE worker_id = ? AND database_key = ?";

    /**
     * @param document JSON to lay over the row's; null to delete the row
     * @param upstreamAt if given, the change is passed over unless this has advanced
     */
    public record Change(
            String database,
            String key,
            @Nullable String document,
            @Nullable Instant upstreamAt) {}

    /** @param changed the worker's revision at which it last did */
    public record Row(String key, String document, long changed, Instant updatedAt) {}

    private final Database database;

    RowTable(Database database) {
        this.database = database;
    }

    /**
     * The statements are prepared once, because on SQLite every other caller of the database waits meanwhile.
     *
     * @throws IllegalArgumentException if a row would outgrow its limit
     */
    public void apply(String workerId, List<Change> changes, long revision, Instant now) {
        database.atomically(Lock.worker(workerId), () -> write(workerId, changes, revision, now));
    }

    private void write(String workerId, List<Change> changes, long revision, Instant now) {
        database.change(handle -> {
            Connection connection = handle.getConnection();
            try (PreparedStatement find =
                            connection.prepareStatement("SELECT document, upstream_at, seen, changed, updated_at"
                                    + OF_DATABASE + " AND row_key = ?");
                    PreparedStatement delete =
                            connection.prepareStatement("DELETE" + OF_DATABASE + " AND row_key = ?");
                    PreparedStatement put = connection.prepareStatement("""
                            INSERT INTO worker_rows (worker_id, database_key, row_key, document, upstream_at, seen, changed, updated_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?)
                            ON CONFLICT (worker_id, database_key, row_key) DO UPDATE SET document = excluded.document, upstream_at = excluded.upstream_at,
                              seen = excluded.seen, changed = excluded.changed, updated_at = excluded.updated_at""")) {
                long written = 0;
                for (Change change : changes) {
                    if (change.document() == null) {
                        bind(delete, workerId, change).executeUpdate();
                    } else {
                        try (ResultSet old = bind(find, workerId, change).executeQuery()) {
                            written +=
                                    fill(bind(put, workerId, change), change, old.next() ? old : null, revision, now);
                        }
                        put.executeUpdate();
                    }
                    if (written > MAX_APPLIED_CHARACTERS) {
                        throw new IllegalArgumentException("the rows that one page changes may have at most "
                                + MAX_APPLIED_CHARACTERS + " characters");
                    }
                }
            } catch (SQLException | JsonProcessingException e) {
                throw new IllegalStateException("cannot write the rows", e);
            }
        });
    }

    /** Deletes the rows that no sync has mentioned since the revision, and returns how many. */
    public int sweep(String workerId, String databaseKey, long revision) {
        return database.execute("DELETE" + OF_DATABASE + " AND seen < ?", workerId, databaseKey, revision);
    }

    /** So that the next change to each row is applied whatever its time. */
    public void forgetUpstreamTimes(String workerId, String databaseKey) {
        database.execute(
                "UPDATE worker_rows SET upstream_at = NULL WHERE worker_id = ? AND database_key = ? AND upstream_at IS NOT NULL",
                workerId,
                databaseKey);
    }

    public long count(String workerId, String databaseKey) {
        return database.select((row, _) -> row.getLong(1), "SELECT count(*)" + OF_DATABASE, workerId, databaseKey)
                .getFirst();
    }

    /** In the order of their keys. Fewer than the limit if they are large, and none only at the end. */
    public List<Row> after(String workerId, String databaseKey, String key, int limit) {
        return some(" AND row_key > ? ORDER BY row_key LIMIT ?", workerId, databaseKey, key, limit);
    }

    /** In the order in which they last changed. */
    public List<Row> changedAfter(String workerId, String databaseKey, long revision, String key, int limit) {
        return some(
                " AND (changed, row_key) > (?, ?) ORDER BY changed, row_key LIMIT ?",
                workerId,
                databaseKey,
                revision,
                key,
                limit);
    }

    /** Returns whether there were any. */
    public boolean deleteSome(String workerId) {
        return database.execute("""
                DELETE FROM worker_rows WHERE (worker_id, database_key, row_key) IN
                  (SELECT worker_id, database_key, row_key FROM worker_rows WHERE worker_id = ? LIMIT 5000)""", workerId) > 0;
    }

    private List<Row> some(String rest, Object... values) {
        return database.stream(handle -> handle.select("SELECT *" + OF_DATABASE + rest, values)
                .setFetchSize(ROWS_AT_ONCE)
                .map((row, _) -> new Row(
                        row.getString("row_key"),
                        row.getString("document"),
                        row.getLong("changed"),
                        Columns.instant(row, "updated_at")))
                .withIterator(found -> {
                    List<Row> rows = new ArrayList<>();
                    for (long size = 0;
                            size < PAGE_CHARACTERS && found.hasNext();
                            size += rows.getLast().document().length()) {
                        rows.add(found.next());
                    }
                    return rows;
                }));
    }

    private static PreparedStatement bind(PreparedStatement statement, String workerId, Change change)
            throws SQLException {
        statement.setString(1, workerId);
        statement.setString(2, change.database());
        statement.setString(3, change.key());
        return statement;
    }

    /** Returns the row's length. */
    private static int fill(PreparedStatement put, Change change, @Nullable ResultSet old, long revision, Instant now)
            throws SQLException, JsonProcessingException {
        String document = requireNonNull(change.document());
        Instant upstream = change.upstreamAt();
        long changed = revision;
        Instant updated = now;
        if (old != null) {
            String had = old.getString("document");
            Instant known = Columns.optionalInstant(old, "upstream_at");
            // Within one page, the later of two changes with the same time wins.
            boolean stale = upstream != null
                    && known != null
                    && (upstream.isBefore(known) || (upstream.equals(known) && old.getLong("changed") < revision));
            document = stale || had.equals(document) ? had : merge(had, document);
            upstream = stale || upstream == null ? known : upstream;
            if (document.equals(had)) {
                changed = old.getLong("changed");
                updated = Columns.instant(old, "updated_at");
            }
        }
        if (document.length() > MAX_ROW_CHARACTERS) {
            throw new IllegalArgumentException(
                    "the row '%s' would have more than %d characters".formatted(change.key(), MAX_ROW_CHARACTERS));
        }
        put.setString(4, document);
        put.setObject(5, Columns.millis(upstream));
        put.setLong(6, revision);
        put.setLong(7, changed);
        put.setLong(8, updated.toEpochMilli());
        return document.length();
    }

    /** What the change leaves out keeps its value. */
    private static String merge(String old, String change) throws JsonProcessingException {
        ObjectNode merged = (ObjectNode) Columns.JSON.readTree(old);
        ObjectNode over = (ObjectNode) Columns.JSON.readTree(change);
        merged.withObjectProperty("properties").setAll((ObjectNode) over.remove("properties"));
        return merged.setAll(over).toString();
    }
}
