package dev.glovebox.store;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** All that a server keeps, opened only if it belongs with the data directory. Only nodes share a database. */
public final class Stores implements AutoCloseable {
    private final Deque<Runnable> closers = new ArrayDeque<>();
    private final Records records;
    private final BlobStore blobs;
    private final boolean inBucket;
    private final Path directory;
    private @Nullable Lease lease;
    private boolean founder;

    public Stores(Path directory, StoreSettings settings, Runnable onOusted) throws IOException {
        this(directory, settings, Duration.ofMinutes(1), onOusted);
    }

    /**
     * @param term of a node's lease
     * @param onOusted runs if, during an outage, another server has taken the database or given this node up
     */
    public Stores(Path directory, StoreSettings settings, Duration term, Runnable onOusted) throws IOException {
        this.directory = directory;
        PostgresAddress address = settings.database();
        S3Address bucket = settings.blobs();
        this.inBucket = bucket != null;
        try {
            if (address != null) {
                refuseUnmigrated(directory);
            }
            if (address != null && bucket == null) {
                // First, so that a newer release cannot migrate the schema under a server.
                closers.push(new ServerSeat(address, onOusted)::close);
            }
            Records opened = Records.open(directory, settings);
            closers.push(opened::close);
            this.blobs = openBlobs(directory, bucket);
            closers.push(blobs::close);
            if (address != null) {
                founder = claim(new Home(opened.database(), opened.key(), directory), bucket != null);
            }
            EnvironmentMigration.run(opened.database(), directory);
            if (address != null && bucket != null) {
                BucketMark.check(opened.database().sealed(), blobs, bucket);
                opened.close();
                Lease taken = new Lease(address, directory, term, founder, onOusted);
                opened = new Records(new Database(PostgresEngine.fencedBy(taken, address)), opened.key());
                closers.push(opened::close);
                closers.push(taken::close);
                this.lease = taken;
            }
            this.records = opened;
            if (bucket != null) {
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

    /** What goes to a bucket is sealed on its way. */
    public BlobStore blobs() {
        return inBucket ? new SealedBlobStore(blobs, key()) : blobs;
    }

    /** For objects that their writer has encrypted already. */
    public BlobStore rawBlobs() {
        return blobs;
    }

    /** Null unless the server is a node. */
    public @Nullable Lease lease() {
        return lease;
    }

    /** Whether this node was the database's single server, and others are refused until {@link #openToFleet}. */
    public boolean isFounder() {
        return founder;
    }

    /** For when all that only the founder had is in the bucket. */
    public void openToFleet() throws IOException {
        new Home(database(), key(), directory).openToFleet();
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

    /** Returns whether the server is a fleet's founder. */
    private boolean claim(Home home, boolean asNode) throws IOException {
        if (home.isUnclaimed()) {
            if (Move.DATABASE.isDone(directory)) {
                throw new IOException(
                        "this data directory's records are in another database than this one, which is new");
            }
            Move.DATABASE.refuseIfBegun(directory);
            if (asNode) {
                home.claimForFleet();
            } else {
                home.claim();
            }
        }
        if (home.isFleet() && !asNode) {
            throw new IOException("this database is a fleet's; give --blob-store too");
        }
        if (!home.isFleet() && !home.isHere()) {
            throw new IOException(
                    "this database's disks are in another data directory; give that as --data-dir, or run 'glovebox migrate' there with --database and --blob-store");
        }
        Move.DATABASE.finish(directory);
        return asNode && !home.isFleet();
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
