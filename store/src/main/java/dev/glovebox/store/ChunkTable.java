package dev.glovebox.store;

import java.time.Instant;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Which objects in the bucket each version of a disk needs.
 *
 * <p>An object is recorded before it is sent, by the one save that sends it, and other saves share it only once it has
 * arrived. Its generation is random, so once its last row has gone nothing can name it again: a request for it that
 * reaches the bucket late can harm nobody. Rows come and go under the lock of their scope.
 */
public final class ChunkTable {
    private static final int BATCH = 1000;

    /** @param stored whether the bucket is known to have it */
    public record Chunk(String name, String generation, boolean stored) {}

    public record Expired(String version, String scope) {}

    /**
     * Objects that nothing needs any more.
     *
     * @param pages of the version's manifest; 0 until the last of its chunks
     */
    public record Released(List<Chunk> chunks, long pages, boolean more) {}

    private final Database database;

    ChunkTable(Database database) {
        this.database = database;
    }

    /**
     * Records a page of a save's manifest, and its chunks, and puts off its expiry. Returns nothing if that came first.
     * The chunks that are not stored are the caller's to send.
     */
    public Optional<List<Chunk>> claim(SavedDiskTable.Attempt attempt, long page, Set<String> names, Instant expiry) {
        return database.inTransaction(Lock.chunks(attempt.scope()), () -> {
            int alive = database.execute(
                    "UPDATE disk_versions SET pages = ?, expires_at = ? WHERE id = ? AND NOT condemned",
                    page + 1,
                    expiry.toEpochMilli(),
                    attempt.version());
            return alive == 0 ? Optional.empty() : Optional.of(insert(attempt.version(), names));
        });
    }

    public void markStored(String version, Collection<String> names) {
        database.execute(
                "UPDATE disk_chunks SET stored = TRUE WHERE version = ? AND name IN "
                        + database.dialect().listed(),
                version,
                Columns.listed(names));
    }

    /** Some of them, if there are many. */
    public List<Expired> expired(Instant now) {
        return database.select(
                (row, _) -> new Expired(row.getString(1), row.getString(2)),
                "SELECT id, scope FROM disk_versions WHERE expires_at <= ? LIMIT " + BATCH,
                now.toEpochMilli());
    }

    /** Condemns the version, unless it has been renewed or committed since, and drops some of its rows. */
    public Released release(Expired expired, Instant now) {
        String version = expired.version();
        return database.inTransaction(Lock.chunks(expired.scope()), () -> {
            List<Long> pages = database.select(
                    (row, _) -> row.getLong(1),
                    "UPDATE disk_versions SET condemned = TRUE WHERE id = ? AND expires_at <= ? RETURNING pages",
                    version,
                    now.toEpochMilli());
            if (pages.isEmpty()) {
                return new Released(List.of(), 0, false);
            }
            List<Chunk> dropped = chunks("""
                    DELETE FROM disk_chunks WHERE version = ?
                    AND name IN (SELECT name FROM disk_chunks WHERE version = ? LIMIT %d)
                    RETURNING name, generation, stored""".formatted(BATCH), version, version);
            boolean more = dropped.size() == BATCH;
            if (!more) {
                database.execute("DELETE FROM disk_copies WHERE version = ?", version);
                database.execute("DELETE FROM disk_versions WHERE id = ?", version);
            }
            return new Released(unneeded(dropped), more ? 0 : pages.getFirst(), more);
        });
    }

    /** Those of the objects that no row names. */
    public List<Chunk> unneeded(List<Chunk> chunks) {
        if (chunks.isEmpty()) {
            return chunks;
        }
        Map<String, String> names =
                chunks.stream().collect(Collectors.toMap(Chunk::generation, Chunk::name, (a, _) -> a));
        Set<String> needed = new HashSet<>(database.texts(
                "SELECT key FROM %s WHERE EXISTS (SELECT 1 FROM disk_chunks WHERE name = value AND generation = key)"
                        .formatted(database.dialect().eachMember("?")),
                Columns.json(names)));
        return chunks.stream()
                .filter(chunk -> chunk.name().equals(names.get(chunk.generation())))
                .filter(chunk -> !needed.contains(chunk.generation()))
                .toList();
    }

    /** Those of the versions that are recorded. */
    public Set<String> known(Collection<String> versions) {
        return Set.copyOf(database.texts(
                "SELECT id FROM disk_versions WHERE id IN " + database.dialect().listed(), Columns.listed(versions)));
    }

    /** Returns true for the first caller with that turn, unless a later one has been taken. */
    public boolean takeTurn(long turn) {
        return database.execute("""
                INSERT INTO bucket_checks (id, turn) VALUES (1, ?)
                ON CONFLICT (id) DO UPDATE SET turn = excluded.turn WHERE bucket_checks.turn < excluded.turn""", turn) == 1;
    }

    private List<Chunk> insert(String version, Set<String> names) {
        Map<String, String> fresh = names.stream().collect(Collectors.toMap(name -> name, _ -> Ids.randomHex(16)));
        // A name from an earlier page keeps its row.
        return chunks("""
                WITH wanted AS MATERIALIZED (
                    SELECT key, value, (SELECT generation FROM disk_chunks WHERE name = key AND stored LIMIT 1) AS known
                    FROM %s)
                INSERT INTO disk_chunks (version, name, generation, stored)
                SELECT ?, key, coalesce(known, value), known IS NOT NULL FROM wanted WHERE TRUE
                ON CONFLICT (version, name) DO UPDATE SET stored = disk_chunks.stored
                RETURNING name, generation, stored""".formatted(database.dialect().eachMember("?")), Columns.json(fresh), version);
    }

    private List<Chunk> chunks(String sql, Object... values) {
        return database.select(
                (row, _) -> new Chunk(row.getString(1), row.getString(2), row.getBoolean(3)), sql, values);
    }
}
