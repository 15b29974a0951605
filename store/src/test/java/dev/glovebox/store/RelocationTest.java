package dev.glovebox.store;

import static dev.glovebox.store.Samples.AWKWARD;
import static dev.glovebox.store.Samples.LATER;
import static dev.glovebox.store.Samples.NOW;
import static dev.glovebox.store.Samples.PROJECT;
import static dev.glovebox.store.Samples.row;
import static dev.glovebox.store.Samples.sandbox;
import static dev.glovebox.store.Samples.snapshot;
import static dev.glovebox.store.Samples.start;
import static dev.glovebox.store.Samples.token;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.LocalDate;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Which data directory, key, database and bucket may be used together. */
@Order(Integer.MAX_VALUE)
class RelocationTest {
    private static final Secret KEY = new Secret("A".repeat(43) + "=");
    private static final Secret OTHER_KEY = new Secret("B".repeat(43) + "=");

    @TempDir
    Path directory;

    @TempDir
    Path elsewhere;

    @Test
    void everyRowArrivesAndTheOldDatabaseIsKeptButNotServed() throws IOException {
        Secret key = fill();
        StoreSettings moved = new StoreSettings(PostgresServer.shared().newAddress(), null, key);
        assertThatThrownBy(() -> serve(directory, moved)).hasMessageContaining("glovebox migrate");
        migrate(moved);
        migrate(moved);
        try (Stores stores = new Stores(directory, moved, () -> {});
                Database old = new Database(new SqliteEngine(directory, Migrations.Mode.VALIDATE))) {
            assertThat(contents(stores.database())).isEqualTo(contents(old)).allMatch(rows -> !rows.isEmpty());
        }
        assertThatThrownBy(() -> Database.open(directory)).hasMessageContaining("give --database");

        StoreSettings empty = new StoreSettings(PostgresServer.shared().newAddress(), null, key);
        assertThatThrownBy(() -> migrate(empty)).hasMessageContaining("out of date");
        assertThatThrownBy(() -> serve(directory, empty)).hasMessageContaining("another database");
    }

    @Test
    void aCopyThatFailsOrIsInterruptedLeavesTheTargetEmptyAndCanBeRepeated() throws IOException {
        StoreSettings moved = new StoreSettings(PostgresServer.shared().newAddress(), null, fill());
        try (Database target = Database.open(moved.database())) {
            target.execute("ALTER TABLE usage_days ADD CONSTRAINT broken CHECK (FALSE)");
            assertThatThrownBy(() -> migrate(moved)).hasMessageContaining("usage_days");
            assertThat(target.tokens().all()).isEmpty();
            serve(directory, StoreSettings.EMBEDDED);
            target.execute("ALTER TABLE usage_days DROP CONSTRAINT broken");

            Move.DATABASE.begin(directory);
            for (StoreSettings either : List.of(StoreSettings.EMBEDDED, moved)) {
                assertThatThrownBy(() -> serve(directory, either)).hasMessageContaining("run it again");
            }
            migrate(moved);
            assertThat(target.tokens().all()).hasSize(1);
        }
    }

    @Test
    void aDatabaseHasOneKeyAndOneDirectoryAndIsNotMigratedOver() throws IOException {
        PostgresAddress address = PostgresServer.shared().newAddress();
        serve(elsewhere, new StoreSettings(address, null, KEY));
        assertThatThrownBy(() -> serve(elsewhere, new StoreSettings(address, null, null)))
                .hasMessageContaining("GLOVEBOX_MASTER_KEY");
        assertThatThrownBy(() -> serve(elsewhere, new StoreSettings(address, null, OTHER_KEY)))
                .hasMessageContaining("not the one");
        assertThatThrownBy(() -> serve(directory, new StoreSettings(address, null, KEY)))
                .hasMessageContaining("another data directory");
        StoreSettings occupied = new StoreSettings(address, null, fill());
        assertThatThrownBy(() -> migrate(occupied)).hasMessageContaining("not empty");
        serve(directory, StoreSettings.EMBEDDED);
    }

    @Test
    void aKeyThatIsGivenToSqliteMustBeItsOwnAndIsNeededFromThenOn() throws IOException {
        fill();
        assertThatThrownBy(() -> serve(directory, new StoreSettings(null, null, KEY)))
                .hasMessageContaining("not this data directory's");
        serve(elsewhere, new StoreSettings(null, null, KEY));
        assertThatThrownBy(() -> serve(elsewhere, StoreSettings.EMBEDDED)).hasMessageContaining("needs its master key");
        assertThat(elsewhere.resolve("master.key")).doesNotExist();
    }

    @Test
    void blobsMoveOverAnEarlierAttemptButNotAmongOthers() throws IOException {
        StoreSettings moved = new StoreSettings(null, S3Server.shared().newAddress(), null);
        fill();
        assertThatThrownBy(() -> serve(directory, moved)).hasMessageContaining("glovebox migrate");
        try (BlobStore target = S3BlobStore.open(moved.blobs())) {
            target.put("run_1", InputStream.nullInputStream(), 0);
            target.put("foreign", InputStream.nullInputStream(), 0);
            assertThatThrownBy(() -> migrate(moved)).hasMessageContaining("not empty");
            target.delete("foreign");
        }
        migrate(moved);
        try (Stores stores = new Stores(directory, moved, () -> {})) {
            assertThat(stores.blobs().open("run_1")).hasContent("source");
        }
        try (BlobStore bucket = S3BlobStore.open(moved.blobs())) {
            assertThat(bucket.open("run_1")).asString(ISO_8859_1).doesNotContain("source");
        }
        assertThat(directory.resolve("blobs/run_1")).hasContent("source");
        assertThatThrownBy(() -> serve(directory, StoreSettings.EMBEDDED)).hasMessageContaining("give --blob-store");
    }

    @Test
    void blobsOfADirectoryThatBeganOnPostgresMoveOnlyUnderItsKey() throws IOException {
        PostgresAddress database = PostgresServer.shared().newAddress();
        S3Address bucket = S3Server.shared().newAddress();
        try (Stores stores = new Stores(directory, new StoreSettings(database, null, KEY), () -> {})) {
            stores.blobs().put("run_1", new ByteArrayInputStream("source".getBytes(UTF_8)), 9);
        }
        assertThatThrownBy(() -> migrate(new StoreSettings(null, bucket, KEY))).hasMessageContaining("give --database");
        assertThatThrownBy(() -> migrate(new StoreSettings(database, bucket, new Secret("B".repeat(42) + "A="))))
                .hasMessageContaining("master key is not the one");
        StoreSettings moved = new StoreSettings(database, bucket, KEY);
        migrate(moved);
        try (Stores stores = new Stores(directory, moved, () -> {})) {
            assertThat(stores.blobs().open("run_1")).hasContent("source");
        }
    }

    /** Returns the key that the directory made itself. */
    private Secret fill() throws IOException {
        try (Stores stores = new Stores(directory, StoreSettings.EMBEDDED, () -> {})) {
            Database database = stores.database();
            start(database, sandbox(PROJECT, "one", Map.of("a", AWKWARD)));
            database.tokens().insert(token("tok_1"));
            database.snapshots().insert(snapshot("snap_1", null, NOW));
            database.usage().advance("sbx_one", true, 5, 0, Duration.ZERO, new Traffic(1L << 40, 1), LATER);
            database.workers().insert("wrk_1", PROJECT, "sums", NOW);
            database.rows()
                    .apply(
                            "wrk_1",
                            IntStream.range(0, 1500)
                                    .mapToObj(i -> row(AWKWARD + i, ""))
                                    .toList(),
                            1,
                            NOW);
            stores.blobs().put("run_1", new ByteArrayInputStream("source".getBytes(UTF_8)), 9);
        }
        return new Secret(Files.readString(directory.resolve("master.key")));
    }

    private static List<List<?>> contents(Database database) {
        return List.of(
                database.tokens().all(),
                database.sandboxes().find("box_one").stream().toList(),
                database.sessions().unfinished("node"),
                database.snapshots().of("box_one"),
                database.usage().sum(null, LocalDate.EPOCH, LocalDate.MAX, Usage.Grouping.TAG, 9),
                database.rows().after("wrk_1", "db", "", 2000));
    }

    private void migrate(StoreSettings settings) throws IOException {
        new Relocation(directory, settings, _ -> {}).run();
    }

    private static void serve(Path data, StoreSettings settings) throws IOException {
        new Stores(data, settings, () -> {}).close();
    }
}
