package dev.glovebox.store;

import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Which version of each disk or base image is the saved one, and who may save the next.
 *
 * <p>A save begins as a version that will expire, and its commit makes that the disk's, and lets the last one expire. The
 * commit fails if the disk has meanwhile been saved, forgotten or given to another writer, or the version has been
 * condemned. Each of those is a change to a row that the commit changes too, so one of the two sees the other.
 */
public final class SavedDiskTable {
    private static final int BATCH = 1000;

    /** Each text is empty if there is none. */
    public record Head(String id, String version, String writer, String scope) {
        public boolean isSaved() {
            return !version.isEmpty();
        }
    }

    /**
     * @param scope within which its chunks are shared
     * @param replaces the disk's version as this one began, if any
     * @param writer as it was given to {@link #giveTo}, if it was
     */
    public record Attempt(String diskId, String version, String scope, String replaces, String writer) {}

    private static final String HEADS = """
            SELECT d.id, d.version, d.writer, coalesce(v.scope, '') FROM saved_disks d
            LEFT JOIN disk_versions v ON v.id = d.version WHERE NOT d.forgotten AND d.id""";

    private final Database database;

    SavedDiskTable(Database database) {
        this.database = database;
    }

    public Optional<Head> find(String diskId) {
        return heads(HEADS + " = ?", diskId).stream().findFirst();
    }

    public Map<String, Head> find(Collection<String> diskIds) {
        return heads(HEADS + " IN " + database.dialect().listed(), Columns.listed(diskIds)).stream()
                .collect(Collectors.toMap(Head::id, head -> head));
    }

    /** From now on only that writer can save it. It is a transaction, so that one that arrives late changes nothing. */
    public void giveTo(String diskId, String writer) {
        database.execute(Lock.disk(diskId), """
                INSERT INTO saved_disks (id, version, writer) VALUES (?, '', ?) ON CONFLICT (id) DO UPDATE SET
                version = CASE WHEN saved_disks.forgotten THEN '' ELSE saved_disks.version END,
                writer = excluded.writer, forgotten = FALSE""", diskId, writer);
    }

    /** For a disk that {@link #find} does not find. */
    public void add(String diskId) {
        database.execute("""
                INSERT INTO saved_disks (id, version, writer) VALUES (?, '', '') ON CONFLICT (id) DO UPDATE SET
                version = '', writer = '', needed_at = NULL, forgotten = FALSE WHERE saved_disks.forgotten""", diskId);
    }

    public void begin(Attempt attempt, Instant expiry) {
        database.execute(
                "INSERT INTO disk_versions (id, disk_id, scope, pages, expires_at) VALUES (?, ?, ?, 1, ?)",
                attempt.version(),
                attempt.diskId(),
                attempt.scope(),
                expiry.toEpochMilli());
    }

    /**
     * Returns whether it is the disk's version now.
     *
     * @param expiry of the version that it replaces
     */
    public boolean commit(Attempt attempt, Instant expiry) {
        return commit(attempt, expiry, "");
    }

    /** The same, for a disk whose writer goes on writing. */
    public boolean commitInUse(Attempt attempt, Instant expiry) {
        return commit(attempt, expiry, attempt.writer());
    }

    private boolean commit(Attempt attempt, Instant expiry, String nextWriter) {
        return database.inTransaction(Lock.disk(attempt.diskId()), () -> {
            // The first statement only locks the row, so that a refusal has nothing to undo.
            boolean allowed = database.execute(
                                    "UPDATE saved_disks SET writer = writer WHERE id = ? AND version = ? AND writer = ? AND NOT forgotten",
                                    attempt.diskId(),
                                    attempt.replaces(),
                                    attempt.writer())
                            == 1
                    && database.execute(
                                    "UPDATE disk_versions SET expires_at = NULL WHERE id = ? AND NOT condemned",
                                    attempt.version())
                            == 1;
            if (allowed) {
                database.execute(
                        "UPDATE saved_disks SET version = ?, writer = ? WHERE id = ?",
                        attempt.version(),
                        nextWriter,
                        attempt.diskId());
                database.execute(
                        "UPDATE disk_versions SET expires_at = ? WHERE disk_id = ? AND id <> ? AND expires_at IS NULL",
                        expiry.toEpochMilli(),
                        attempt.diskId(),
                        attempt.version());
            }
            return allowed;
        });
    }

    /** It takes no {@link Lock}, and so can be part of any transaction. */
    public void forget(String diskId) {
        database.execute("UPDATE saved_disks SET forgotten = TRUE WHERE id = ?", diskId);
    }

    /** Returns whether the base image is saved. If so, {@link #forgetUnusedImages} counts it as used now. */
    public boolean renewImage(String imageId, Instant now) {
        return database.execute(
                        "UPDATE saved_disks SET needed_at = ? WHERE id = ? AND version <> '' AND NOT forgotten",
                        now.toEpochMilli(),
                        imageId)
                == 1;
    }

    /** Those that were last renewed before that time, and lie beneath no sandbox, snapshot or custom image. */
    public void forgetUnusedImages(Instant time) {
        database.execute("""
                UPDATE saved_disks SET forgotten = TRUE WHERE needed_at < ? AND NOT forgotten
                AND NOT EXISTS (SELECT 1 FROM sandboxes WHERE image_id = saved_disks.id)
                AND NOT EXISTS (SELECT 1 FROM images WHERE base LIKE '%' || saved_disks.id || '%')
                AND NOT EXISTS (SELECT 1 FROM snapshots WHERE NOT deleted AND base LIKE '%' || saved_disks.id || '%')""", time.toEpochMilli());
    }

    /** Lets the versions of some forgotten disks expire, and returns whether there may be more. */
    public boolean dropForgotten(Instant expiry) {
        List<String> ids = database.texts("SELECT id FROM saved_disks WHERE forgotten LIMIT " + BATCH);
        if (!ids.isEmpty()) {
            String listed = database.dialect().listed();
            database.atomically(Lock.FORGOTTEN_DISKS, () -> {
                List<String> dropped = database.texts(
                        "DELETE FROM saved_disks WHERE forgotten AND id IN " + listed + " RETURNING id",
                        Columns.listed(ids));
                database.execute(
                        "UPDATE disk_versions SET expires_at = ? WHERE expires_at IS NULL AND disk_id IN " + listed,
                        expiry.toEpochMilli(),
                        Columns.listed(dropped));
            });
        }
        return ids.size() == BATCH;
    }

    public Set<String> holders(String diskId) {
        return Set.copyOf(database.texts(
                "SELECT node FROM disk_copies JOIN saved_disks USING (version) WHERE id = ? AND NOT forgotten",
                diskId));
    }

    public void addCopies(String node, Collection<String> versions) {
        database.execute(
                "INSERT INTO disk_copies (version, node) SELECT id, ? FROM disk_versions WHERE id IN %s ON CONFLICT DO NOTHING"
                        .formatted(database.dialect().listed()),
                node,
                Columns.listed(versions));
    }

    public void removeCopies(String node, Collection<String> versions) {
        database.execute(
                "DELETE FROM disk_copies WHERE node = ? AND version IN "
                        + database.dialect().listed(),
                node,
                Columns.listed(versions));
    }

    public void removeCopies(String node) {
        database.execute("DELETE FROM disk_copies WHERE node = ?", node);
    }

    private List<Head> heads(String sql, String value) {
        return database.select(
                (row, _) -> new Head(row.getString(1), row.getString(2), row.getString(3), row.getString(4)),
                sql,
                value);
    }
}
