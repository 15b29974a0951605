package dev.glovebox.sandboxes.disks;

import static java.util.Objects.requireNonNull;

import dev.glovebox.machine.Machine;
import dev.glovebox.machine.MachineException;
import dev.glovebox.machine.SparseFile;
import dev.glovebox.store.BlobStore;
import dev.glovebox.store.ChunkTable;
import dev.glovebox.store.Database;
import dev.glovebox.store.MasterKey;
import dev.glovebox.store.SavedDiskTable.Attempt;
import java.io.IOException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Semaphore;

/** Sends a file to the bucket, a page of its manifest at a time. What a failure leaves expires. */
final class Uploads {
    private static final int AT_ONCE = 8;
    /** A chunk with no more than this goes in the manifest, while that has room: most of an empty filesystem's do. */
    private static final int SMALL_BYTES = 257 << 10;
    /** For each page. */
    private static final Duration PATIENCE = Duration.ofHours(1);
    /** For which a replaced version is kept, for those who are fetching it. */
    private static final Duration GRACE = Duration.ofMinutes(10);

    interface Source {
        Machine.Export export() throws MachineException;
    }

    private record Piece(long index, int bytes, String name) {}

    private final Database database;
    private final BlobStore blobs;
    private final MasterKey key;
    private final Transfers transfers;
    private final InstantSource clock;
    private final Semaphore turns = new Semaphore(AT_ONCE, true);

    Uploads(Database database, BlobStore blobs, MasterKey key, Transfers transfers, InstantSource clock) {
        this.database = database;
        this.blobs = blobs;
        this.key = key;
        this.transfers = transfers;
        this.clock = clock;
    }

    /** Returns whether it is the saved version now. */
    boolean send(Attempt attempt, Source source) throws IOException, MachineException {
        sendPages(attempt, source, true);
        return database.savedDisks().commit(attempt, clock.instant().plus(GRACE));
    }

    /** The same, for a disk whose writer goes on writing. */
    boolean sendInUse(Attempt attempt, Source source, boolean verify) throws IOException, MachineException {
        sendPages(attempt, source, verify);
        return database.savedDisks().commitInUse(attempt, clock.instant().plus(GRACE));
    }

    private void sendPages(Attempt attempt, Source source, boolean verify) throws IOException, MachineException {
        Scope scope = new Scope(blobs, key, attempt.scope());
        turns.acquireUninterruptibly();
        try (Machine.Export export = source.export()) {
            database.savedDisks().begin(attempt, clock.instant().plus(PATIENCE));
            SparseFile file = export.file();
            long next = file.next(0);
            for (long page = 0; page == 0 || next >= 0; page++) {
                List<Long> indexes = new ArrayList<>();
                for (; next >= 0 && indexes.size() < ManifestPage.MAX_ENTRIES; next = file.next(next + 1)) {
                    indexes.add(next);
                }
                List<ManifestPage.Entry> entries = sendChunks(attempt, page, scope, file, indexes, verify);
                scope.put(
                        ObjectKeys.page(attempt.version(), page),
                        new ManifestPage(export.attestation(), entries, next < 0).encode());
            }
        } finally {
            turns.release();
        }
    }

    private List<ManifestPage.Entry> sendChunks(
            Attempt attempt, long page, Scope scope, SparseFile file, List<Long> indexes, boolean verify)
            throws IOException {
        List<Piece> pieces = transfers.map(indexes, index -> {
            byte[] chunk = file.read(index);
            return new Piece(index, chunk.length, scope.name(chunk));
        });
        List<ManifestPage.Entry> entries = new ArrayList<>();
        List<Piece> separate = new ArrayList<>();
        int room = ManifestPage.MAX_INLINE_BYTES;
        for (Piece piece : pieces) {
            if (piece.bytes() > Math.min(SMALL_BYTES, room)) {
                separate.add(piece);
            } else if (piece.bytes() > 0) {
                room -= piece.bytes();
                entries.add(new ManifestPage.Inline(piece.index(), file.read(piece.index())));
            }
        }
        // The first page is recorded with the version.
        if (page > 0 || !separate.isEmpty()) {
            Map<String, String> generations = store(attempt, page, scope, file, separate, verify);
            separate.forEach(piece -> entries.add(new ManifestPage.Stored(
                    piece.index(), piece.name(), requireNonNull(generations.get(piece.name())))));
        }
        return entries;
    }

    /**
     * Sends those that the bucket lacks, and returns the generation of each name. A chunk that it has lost, or that only a
     * restored database remembers, is sent under its old generation, which mends the other versions that need it.
     */
    private Map<String, String> store(
            Attempt attempt, long page, Scope scope, SparseFile file, List<Piece> pieces, boolean verify)
            throws IOException {
        Map<String, Long> places = new HashMap<>();
        pieces.forEach(piece -> places.put(piece.name(), piece.index()));
        List<ChunkTable.Chunk> chunks = database.chunks()
                .claim(attempt, page, places.keySet(), clock.instant().plus(PATIENCE))
                .orElseThrow(() -> new IOException("saving it took too long"));
        transfers.forEach(chunks, chunk -> {
            if (!chunk.stored() || (verify && !blobs.exists(ObjectKeys.chunk(chunk)))) {
                scope.put(ObjectKeys.chunk(chunk), file.read(requireNonNull(places.get(chunk.name()))));
            }
        });
        List<String> sent = chunks.stream()
                .filter(chunk -> !chunk.stored())
                .map(ChunkTable.Chunk::name)
                .toList();
        if (!sent.isEmpty()) {
            database.chunks().markStored(attempt.version(), sent);
        }
        Map<String, String> generations = new HashMap<>();
        chunks.forEach(chunk -> generations.put(chunk.name(), chunk.generation()));
        return generations;
    }
}
