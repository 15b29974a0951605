package dev.glovebox.store;

import static dev.glovebox.store.Samples.OTHER;
import static dev.glovebox.store.Samples.PROJECT;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.flywaydb.core.Flyway;
import org.jdbi.v3.core.Jdbi;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.sqlite.SQLiteDataSource;

class EnvironmentMigrationTest {
    private static final String SECRET = "hunter2";
    private static final Map<String, String> VARIABLES = Map.of("PASSWORD", SECRET.repeat(2000), "ODD", "\"é😀\n");

    @TempDir
    Path directory;

    @Test
    void onSqliteNoPlainTextIsLeftInAnyFile() throws IOException {
        SQLiteDataSource source = new SQLiteDataSource();
        source.setUrl("jdbc:sqlite:" + directory.resolve(SqliteEngine.FILE));
        fillFormat11(source, "migrations");
        assertThat(directory.resolve(SqliteEngine.FILE)).content(ISO_8859_1).contains(SECRET);
        try (Stores stores = new Stores(directory, StoreSettings.EMBEDDED, () -> {});
                Stream<Path> files = Files.list(directory)) {
            assertSealed(stores.database());
            assertThat(files.filter(Files::isRegularFile))
                    .allSatisfy(file -> assertThat(file).content(ISO_8859_1).doesNotContain(SECRET));
        }
    }

    @Test
    void onPostgresItWaitsUntilEarlierNodesHaveStopped() throws IOException {
        PostgresAddress address = PostgresServer.shared().newAddress();
        Jdbi earlier = fillFormat11(PostgresConnections.source(address, "test"), "postgresql");
        StoreSettings settings = new StoreSettings(address, null, new Secret("A".repeat(43) + "="));
        earlier.useHandle(handle ->
                handle.execute("INSERT INTO nodes VALUES ('old', 1, 1, ?, '', 0, 0, FALSE, FALSE)", Long.MAX_VALUE));
        assertThatThrownBy(() -> Records.open(directory, settings))
                .hasMessageStartingWith("cannot upgrade the database: nodes of an earlier release are running")
                .hasMessageEndingWith("stop them all first");
        earlier.useHandle(handle -> handle.execute("DELETE FROM nodes"));
        try (Stores stores = new Stores(directory, settings, () -> {})) {
            assertSealed(stores.database());
        }
    }

    private static void assertSealed(Database database) {
        assertThat(database.texts("SELECT settings FROM sandboxes UNION ALL SELECT sealed FROM environments"))
                .hasSize(3)
                .noneMatch(text -> text.contains(SECRET));
        SandboxSettings settings =
                database.sandboxes().find("some").orElseThrow().settings();
        assertThat(settings.tags()).isEqualTo(Map.of("environment", "test"));
        assertThat(database.environments().open(PROJECT, settings.environment()))
                .contains(VARIABLES);
        assertThat(database.environments().open(OTHER, settings.environment())).isEmpty();
        assertThat(database.sandboxes().find("none").orElseThrow().settings().environment())
                .isEqualTo(Environment.NONE);
    }

    private static Jdbi fillFormat11(DataSource source, String migrations) {
        Flyway.configure()
                .dataSource(source)
                .locations("classpath:dev/glovebox/store/" + migrations)
                .target("11")
                .load()
                .migrate();
        Jdbi jdbi = Jdbi.create(source);
        jdbi.useHandle(handle -> {
            Map.of("some", VARIABLES, "deleted", VARIABLES, "none", Map.of())
                    .forEach((name, variables) ->
                            handle.execute("""
INSERT INTO sandboxes (id, team, project, name, image, image_id, directory, settings, session_id, status, created_at, updated_at, status_updated_at)
VALUES (?, 'team', 'project', ?, 'image', 'image-1', '/', ?, 'sbx_1', 'STOPPED', 1, 1, 1)""", name, name, """
{"persistent":true,"vcpus":2,"memoryMegabytes":4096,"timeoutMillis":1000,"environment":%s,"tags":{"environment":"test"},"network":"DENY_ALL"}""".formatted(Columns.json(variables))));
            handle.execute("DELETE FROM sandboxes WHERE id = 'deleted'");
        });
        return jdbi;
    }
}
