package dev.glovebox.store;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Moves a data directory's records to PostgreSQL, its blobs to S3, or both, while no server has it. Nothing in the
 * directory is deleted.
 *
 * <p>The blobs are copied first, which can be repeated. The records arrive in one transaction, with the directory's claim
 * on the database. The directory is marked before that commits, so no crash leaves both databases fit to be served.
 */
public final class Relocation {
    private final Path directory;
    private final StoreSettings settings;
    private final Consumer<String> progress;

    public Relocation(Path directory, StoreSettings settings, Consumer<String> progress) {
        this.directory = directory;
        this.settings = settings;
        this.progress = progress;
    }

    public void run() throws IOException {
        if (settings.database() == null) {
            try (Records records = Records.open(directory, settings)) {
                copyBlobs(records.key());
            }
        } else if (Files.exists(directory.resolve(SqliteEngine.FILE))) {
            moveTo(settings.database());
        } else {
            copyBlobsOfExternalDatabase();
        }
        if (settings.blobs() != null) {
            Move.BLOBS.finish(directory);
        }
    }

    /** Only the database can show that the key, under which the blobs are sealed, is the right one. */
    private void copyBlobsOfExternalDatabase() throws IOException {
        if (settings.blobs() == null || !Move.DATABASE.isDone(directory)) {
            throw new IOException("this data directory has no database of its own to move");
        }
        try (Records records = Records.open(directory, settings)) {
            if (!new Home(records.database(), records.key(), directory).isHere()) {
                throw new IOException("this data directory's records are in another database");
            }
            copyBlobs(records.key());
        }
    }

    private void moveTo(PostgresAddress address) throws IOException {
        try (Database source = new Database(new SqliteEngine(directory, Migrations.Mode.MIGRATE))) {
            MasterKey key = MasterKey.of(source, directory, settings.givenKey());
            EnvironmentMigration.run(source.withKey(key), directory);
            try (var _ = new ServerSeat(
                            address, () -> progress.accept("warning: a server has been started on " + address));
                    Database target = Database.open(address)) {
                Home home = new Home(target, key, directory);
                if (home.isHere()) {
                    progress.accept("the records are in " + address + " already");
                    copyBlobs(key);
                } else {
                    TableCopy tables = new TableCopy(source, target);
                    refuseUnfit(address, tables);
                    key.check(target);
                    copyBlobs(key);
                    progress.accept("copied and counted %d rows to %s"
                            .formatted(copyRecords(source, target, tables, home), address));
                }
                Move.DATABASE.finish(directory);
            }
        }
    }

    private void refuseUnfit(PostgresAddress address, TableCopy tables) throws IOException {
        if (Move.DATABASE.isDone(directory)) {
            throw new IOException(
                    "this data directory's records have moved to another database, and its own copy is out of date");
        }
        Optional<String> occupied = tables.occupiedTable();
        if (occupied.isPresent()) {
            throw new IOException("%s is not empty: it has rows in %s".formatted(address, occupied.get()));
        }
    }

    private long copyRecords(Database source, Database target, TableCopy tables, Home home) throws IOException {
        Move.DATABASE.begin(directory);
        AtomicBoolean committing = new AtomicBoolean();
        try {
            // The source's transaction keeps the token and project commands from writing meanwhile.
            return source.inTransaction(
                    Lock.INSTALLATION,
                    () -> target.inTransaction(Lock.INSTALLATION, () -> {
                        long rows = tables.run();
                        home.claim();
                        committing.set(true);
                        return rows;
                    }));
        } catch (RuntimeException e) {
            if (!committing.get()) {
                Move.DATABASE.abandon(directory);
            }
            throw new IOException("cannot copy the records: " + e.getMessage(), e);
        }
    }

    private void copyBlobs(MasterKey masterKey) throws IOException {
        S3Address address = settings.blobs();
        if (address == null) {
            return;
        }
        if (Move.BLOBS.isDone(directory)) {
            progress.accept("the blobs are on S3 already");
            return;
        }
        try (BlobStore source = new DiskBlobStore(directory);
                BlobStore target = new SealedBlobStore(S3BlobStore.open(address), masterKey)) {
            Map<String, Long> wanted = new HashMap<>(sizes(source));
            wanted.replaceAll((_, bytes) -> SealedBlobStore.storedBytes(bytes));
            try (Stream<BlobStore.Entry> present = target.list("")) {
                // What an interrupted run left is written again.
                Optional<String> foreign = present.map(BlobStore.Entry::key)
                        .filter(key -> !wanted.containsKey(key))
                        .findFirst();
                if (foreign.isPresent()) {
                    throw new IOException("%s is not empty: it has %s".formatted(address, foreign.get()));
                }
            }
            for (String key : wanted.keySet()) {
                try (InputStream content = source.open(key)) {
                    target.put(key, content, Long.MAX_VALUE);
                }
            }
            if (!sizes(target).equals(wanted)) {
                throw new IOException(address + " does not list the blobs that were copied to it, with their sizes");
            }
            progress.accept("copied and counted %d blobs to %s".formatted(wanted.size(), address));
        }
    }

    private static Map<String, Long> sizes(BlobStore store) throws IOException {
        try (Stream<BlobStore.Entry> entries = store.list("")) {
            return entries.collect(Collectors.toMap(BlobStore.Entry::key, BlobStore.Entry::bytes));
        }
    }
}
