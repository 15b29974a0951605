package dev.glovebox.store;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** All that a server keeps, opened only if it belongs with the data directory, and with no other server using it. */
public final class Stores implements AutoCloseable {
    private final Deque<Runnable> closers = new ArrayDeque<>();
    private final Records records;
    private final BlobStore blobs;

    /** @param onOusted runs if another server has taken the database during an outage */
    public Stores(Path directory, StoreSettings settings, Runnable onOusted) throws IOException {
        try {
            if (settings.database() != null) {
                refuseUnmigrated(directory);
                // First, so that a newer release cannot migrate the schema under a server.
                closers.push(new ServerSeat(settings.database(), onOusted)::close);
            }
            this.records = Records.open(directory, settings);
            closers.push(records::close);
            this.blobs = openBlobs(directory, settings.blobs());
            closers.push(blobs::close);
            if (settings.database() != null) {
                claim(directory);
            }
            if (settings.blobs() != null) {
                Move.BLOBS.finish(directory);
            }
        } catch (IOException | RuntimeException e) {
            closers.forEach(Runnable::run);
            throw e;
        }
    }

    /** Whether some of the directory's data is on PostgreSQL or S3. */
    public static boolean hasMoved(Path directory) {
        return Move.DATABASE.isBegun(directory) || Move.BLOBS.isBegun(directory);
    }

    public Database database() {
        return records.database();
    }

    public MasterKey key() {
        return records.key();
    }

    public BlobStore blobs() {
        return blobs;
    }

    @Override
    public void close() {
        closers.forEach(Runnable::run);
    }

    private static void refuseUnmigrated(Path directory) throws IOException {
        if (Files.exists(directory.resolve(SqliteEngine.FILE)) && !Move.DATABASE.isBegun(directory)) {
            throw new IOException(
                    "this data directory has its own database; move that with 'glovebox migrate', or use a new directory");
        }
    }

    private void claim(Path directory) throws IOException {
        Home home = new Home(database(), key(), directory);
        if (home.isUnclaimed()) {
            if (Move.DATABASE.isDone(directory)) {
                throw new IOException(
                        "this data directory's records are in another database than this one, which is new");
            }
            Move.DATABASE.refuseIfBegun(directory);
            home.claim();
        }
        if (!home.isHere()) {
            throw new IOException(
                    "this database's disks are in another data directory; give that as --data-dir. Several nodes are not supported yet");
        }
        Move.DATABASE.finish(directory);
    }

    private static BlobStore openBlobs(Path directory, @Nullable S3Address address) throws IOException {
        if (address == null) {
            Move.BLOBS.refuseIfBegun(directory);
            return new DiskBlobStore(directory);
        }
        if (!Move.BLOBS.isDone(directory)) {
            try (Stream<BlobStore.Entry> local = new DiskBlobStore(directory).list("")) {
                if (local.findAny().isPresent()) {
                    throw new IOException(
                            "this data directory has blobs of its own; move them with 'glovebox migrate --blob-store'");
                }
            }
        }
        return S3BlobStore.open(address);
    }
}
