package dev.glovebox.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.flywaydb.core.Flyway;
import org.jdbi.v3.core.Jdbi;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DatabaseTest {
    private static final Project PROJECT = new Project("team", "project");

    @TempDir
    Path directory;

    @Test
    void whatWasStoredIsThereAfterReopening() throws IOException {
        try (Database database = Database.open(directory)) {
            database.sandboxes().insert(sandbox("one"));
        }
        try (Database database = Database.open(directory)) {
            assertThat(database.sandboxes().find(PROJECT, "one")).contains(sandbox("one"));
            assertThat(database.sandboxes().find(new Project("other", "project"), "one"))
                    .isEmpty();
        }
    }

    @Test
    void aFailedGroupOfChangesLeavesNone() throws IOException {
        try (Database database = Database.open(directory)) {
            assertThatThrownBy(() -> database.atomically(() -> List.of("one", "one")
                            .forEach(name -> database.sandboxes().insert(sandbox(name)))))
                    .hasMessageContaining("UNIQUE");
            assertThat(database.sandboxes().find(PROJECT, "one")).isEmpty();
        }
    }

    @Test
    void pagingLosesNothingWhenAllWereCreatedInOneMillisecond() throws IOException {
        try (Database database = Database.open(directory)) {
            List<String> names = List.of("a", "b", "c", "d", "e");
            names.forEach(name -> database.sandboxes().insert(sandbox(name)));
            List<String> seen = new ArrayList<>();
            Page.Position after = null;
            do {
                Page<Sandbox> page = database.sandboxes()
                        .list(
                                PROJECT,
                                new SandboxTable.Filter("", null, null),
                                SandboxTable.Order.CREATED_AT,
                                new Page.Request(2, true, after));
                page.items().forEach(sandbox -> seen.add(sandbox.name()));
                after = page.next();
            } while (after != null);
            assertThat(seen).isEqualTo(names.reversed());
        }
    }

    @Test
    void aDatabaseOfTheFirstFormatOpensWhole() throws IOException {
        String url = "jdbc:sqlite:" + directory.resolve("glovebox.db");
        Flyway.configure()
                .dataSource(url, "", "")
                .locations("classpath:dev/glovebox/store/migrations")
                .target("1")
                .load()
                .migrate();
        Jdbi.create(url).useHandle(handle -> handle.execute("""
INSERT INTO sandboxes (id, team, project, name, image, image_id, directory, settings, session_id, status, created_at, updated_at, status_updated_at)
VALUES ('box_one', 'team', 'project', 'one', 'image', 'image-1', '/', ?, 'sbx_1', 'PENDING', 1000000, 1000000, 1000000)""", """
{"persistent":true,"vcpus":2,"memoryMegabytes":4096,"timeoutMillis":1000,"environment":{"A":"'; --"},"tags":{"é":"\\"$.x"},"network":"DENY_ALL"}"""));
        try (Database database = Database.open(directory)) {
            assertThat(database.sandboxes().find(PROJECT, "one")).contains(sandbox("one"));
        }
    }

    @Test
    void aDatabaseFromANewerReleaseIsRefused() throws IOException {
        try (Database database = Database.open(directory)) {
            database.change(handle -> handle.execute("""
                    INSERT INTO flyway_schema_history (installed_rank, version, description, type, script, installed_by, execution_time, success)
                    VALUES (999, '999', 'future', 'SQL', 'V999__future.sql', '', 0, 1)"""));
        }
        assertThatThrownBy(() -> Database.open(directory)).hasMessageContaining("newer Glovebox");
    }

    @Test
    void aReadingThatIsRepeatedOrLateAddsNothingAlsoToASessionFromBeforeTheLedger() throws IOException {
        try (Database database = Database.open(directory)) {
            Instant end = Instant.EPOCH.plusSeconds(3600);
            database.sandboxes().insert(sandbox("one"));
            database.sessions().insert("sbx_1", sandbox("one"), null, "node", new Secret(""), Instant.EPOCH);
            database.sessions().markRunning("sbx_1", "", Instant.EPOCH);
            database.usage().advance("sbx_1", true, 972_000, 2, Duration.ZERO, new Traffic(5, 7), end);
            database.usage().advance("sbx_1", true, 972_000, 2, Duration.ZERO, new Traffic(5, 7), end);
            database.usage().advance("sbx_1", true, 10, 2, Duration.ZERO, new Traffic(1, 1), end.minusSeconds(9));
            database.usage().advance("sbx_1", false, 0, 0, Duration.ZERO, Traffic.NONE, end.plusSeconds(999));
            database.sandboxes().delete("box_one");
            assertThat(database.usage().sum(PROJECT, LocalDate.EPOCH, LocalDate.EPOCH, Usage.Grouping.TAG, 9))
                    .containsExactly(new Usage(PROJECT, "é=\"$.x", 0.25, 2, 4, 0, 5, 7, 0, 0));
        }
    }

    @Test
    void aProjectsOldestIdempotencyKeysGoFirst() throws IOException {
        try (Database database = Database.open(directory)) {
            IdempotencyTable keys = database.idempotencyKeys();
            Duration day = Duration.ofDays(1);
            keys.claim(PROJECT, "old", "", Instant.EPOCH, day);
            keys.claim(PROJECT, "new", "", Instant.ofEpochSecond(1), day);
            keys.setReply(PROJECT, "new", "x".repeat(1000));
            keys.trim(PROJECT, 1600);
            assertThat(Stream.of("old", "new")
                            .map(key -> keys.claim(PROJECT, key, "", Instant.ofEpochSecond(2), day)
                                    .isPresent()))
                    .containsExactly(false, true);
        }
    }

    private static Sandbox sandbox(String name) {
        Instant now = Instant.ofEpochMilli(1_000_000);
        SandboxSettings settings = new SandboxSettings(
                true, 2, 4096, 1000, Map.of("A", "'; --"), Map.of("é", "\"$.x"), SandboxSettings.NetworkMode.DENY_ALL);
        return new Sandbox(
                "box_" + name,
                PROJECT,
                name,
                new Base("image", "image-1", "/", null),
                null,
                settings,
                false,
                "sbx_1",
                Status.PENDING,
                now,
                now,
                now,
                Duration.ZERO,
                Duration.ZERO,
                Traffic.NONE);
    }
}
