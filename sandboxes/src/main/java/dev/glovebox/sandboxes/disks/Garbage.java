package dev.glovebox.sandboxes.disks;

import dev.glovebox.store.BlobStore;
import dev.glovebox.store.ChunkTable;
import dev.glovebox.store.Database;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Gatherers;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * Moves the objects that no version needs to the trash, and deletes them after a grace period, so that a database from a
 * recent backup still finds all of its own. A crash between two steps, or a PUT that lands late, leaves an object with no
 * row, so the nodes also take turns at listing the bucket, a shard at a time.
 */
final class Garbage {
    static final Duration TURN = Duration.ofMinutes(10);

    private static final Duration LONGEST_SWEEP = Duration.ofSeconds(30);
    private static final Duration UNUSED_IMAGE_LIFETIME = Duration.ofDays(30);
    private static final int BATCH = 500;

    private final Database database;
    private final BlobStore blobs;
    private final Transfers transfers;
    private final Duration grace;
    private final InstantSource clock;
    private volatile long lastTurn = -1;

    Garbage(Database database, BlobStore blobs, Transfers transfers, Duration grace, InstantSource clock) {
        this.database = database;
        this.blobs = blobs;
        this.transfers = transfers;
        this.grace = grace;
        this.clock = clock;
    }

    void collect() throws IOException {
        Instant now = clock.instant();
        Instant deadline = now.plus(LONGEST_SWEEP);
        database.autosaves().removeEnded();
        for (boolean more = true; more && clock.instant().isBefore(deadline); ) {
            more = database.savedDisks().dropForgotten(now);
            more |= releaseExpired(now, deadline);
            List<String> due = database.bucket().takeDiscardedBy(now.minus(grace), BATCH);
            transfers.forEach(due, blobs::delete);
            more |= due.size() == BATCH;
        }
        long turn = now.getEpochSecond() / TURN.toSeconds();
        if (turn != lastTurn && database.chunks().takeTurn(turn)) {
            int shard = (int) (turn % ObjectKeys.SHARDS);
            discardListed(ObjectKeys.chunksIn(shard), this::strayChunks);
            discardListed(ObjectKeys.pagesIn(shard), this::strayPages);
            database.savedDisks().forgetUnusedImages(now.minus(UNUSED_IMAGE_LIFETIME));
        }
        lastTurn = turn;
    }

    /** Returns whether to look for more. */
    private boolean releaseExpired(Instant now, Instant deadline) {
        List<ChunkTable.Expired> expired = new ArrayList<>(database.chunks().expired(now));
        // Other nodes have the same list.
        Collections.shuffle(expired);
        List<String> keys = new ArrayList<>();
        for (Iterator<ChunkTable.Expired> next = expired.iterator();
                next.hasNext() && clock.instant().isBefore(deadline); ) {
            ChunkTable.Expired version = next.next();
            ChunkTable.Released released;
            do {
                released = database.chunks().release(version, now);
                released.chunks().forEach(chunk -> keys.add(ObjectKeys.chunk(chunk)));
                LongStream.range(0, released.pages())
                        .forEach(page -> keys.add(ObjectKeys.page(version.version(), page)));
                if (keys.size() >= BATCH) {
                    database.bucket().discard(keys, now);
                    keys.clear();
                }
            } while (released.more());
        }
        database.bucket().discard(keys, now);
        return !expired.isEmpty();
    }

    /** A row is there before its object, so one that is listed and then has none will never be needed. */
    private void discardListed(String prefix, UnaryOperator<List<String>> strays) throws IOException {
        try (Stream<BlobStore.Entry> entries = blobs.list(prefix)) {
            Iterator<List<String>> batches = entries.map(BlobStore.Entry::key)
                    .gather(Gatherers.windowFixed(BATCH))
                    .iterator();
            while (batches.hasNext()) {
                database.bucket().discard(strays.apply(batches.next()), clock.instant());
            }
        }
    }

    private List<String> strayChunks(List<String> keys) {
        List<ChunkTable.Chunk> chunks =
                keys.stream().flatMap(key -> ObjectKeys.chunkAt(key).stream()).toList();
        return database.chunks().unneeded(chunks).stream()
                .map(ObjectKeys::chunk)
                .toList();
    }

    private List<String> strayPages(List<String> keys) {
        Set<String> known = database.chunks()
                .known(keys.stream()
                        .flatMap(key -> ObjectKeys.versionAt(key).stream())
                        .toList());
        return keys.stream()
                .filter(key -> ObjectKeys.versionAt(key)
                        .filter(version -> !known.contains(version))
                        .isPresent())
                .toList();
    }
}
