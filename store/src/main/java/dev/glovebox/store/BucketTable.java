package dev.glovebox.store;

import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/** What decides when a fleet's objects are deleted: how long each has been unneeded, and whether the database is behind. */
public final class BucketTable {
    /** The last time that this database had written to the bucket, and the latest that a node has read there. */
    public record Times(Instant database, Instant bucket) {
        public boolean isBucketAhead() {
            return bucket.isAfter(database);
        }
    }

    private final Database database;

    BucketTable(Database database) {
        this.database = database;
    }

    /** An object that is in the trash already keeps its time. */
    public void discard(Collection<String> objects, Instant now) {
        if (!objects.isEmpty()) {
            database.execute(
                    "INSERT INTO trash (object, discarded_at) SELECT key, ? FROM %s WHERE TRUE ORDER BY key ON CONFLICT DO NOTHING"
                            .formatted(database.dialect().eachMember("?")),
                    now.toEpochMilli(),
                    Columns.json(objects.stream().collect(Collectors.toMap(key -> key, _ -> "", (a, _) -> a))));
        }
    }

    /** Takes some of them out of the trash, for the caller to delete. */
    public List<String> takeDiscardedBy(Instant time, int limit) {
        return database.inTransaction(
                Lock.TRASH,
                () -> database.texts(
                        "DELETE FROM trash WHERE object IN (SELECT object FROM trash WHERE discarded_at <= ? LIMIT ?) RETURNING object",
                        time.toEpochMilli(),
                        limit));
    }

    /** Notes a time that was just read in the bucket. */
    public Times observe(Instant inBucket) {
        database.execute("""
                INSERT INTO bucket_times (id, database_at, bucket_at) VALUES (1, 0, ?)
                ON CONFLICT (id) DO UPDATE SET bucket_at = excluded.bucket_at WHERE bucket_times.bucket_at < excluded.bucket_at""", inBucket.toEpochMilli());
        return times().orElseThrow();
    }

    /** Returns whether it did, and the caller may write that time to the bucket. */
    public boolean advance(Times from, Instant to) {
        return database.execute(
                        "UPDATE bucket_times SET database_at = ? WHERE database_at = ? AND bucket_at <= database_at",
                        to.toEpochMilli(),
                        from.database().toEpochMilli())
                == 1;
    }

    /** Empty until a node has looked at the bucket. */
    public Optional<Times> times() {
        return database.selectOne(
                (row, _) -> new Times(Columns.instant(row, "database_at"), Columns.instant(row, "bucket_at")),
                "SELECT database_at, bucket_at FROM bucket_times");
    }

    /** Gives up what the bucket has that is newer than this database. Returns whether it was ahead. */
    public boolean acceptRestore() {
        return database.execute("UPDATE bucket_times SET database_at = bucket_at WHERE bucket_at > database_at") == 1;
    }
}
