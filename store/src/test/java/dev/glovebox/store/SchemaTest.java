package dev.glovebox.store;

import static dev.glovebox.store.Samples.PROJECT;
import static dev.glovebox.store.Samples.row;
import static dev.glovebox.store.Samples.sandbox;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.flywaydb.core.Flyway;
import org.jdbi.v3.core.Jdbi;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SchemaTest {
    @TempDir
    Path directory;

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
{"persistent":true,"vcpus":2,"memoryMegabytes":4096,"timeoutMillis":1000,"environment":{},"tags":{"é":"\\"$.x"},"network":"DENY_ALL"}"""));
        try (Database database = Database.open(directory)) {
            assertThat(database.sandboxes().find(PROJECT, "one")).contains(sandbox("one"));
        }
    }

    @Test
    void bothEnginesHaveTheSameTablesColumnsAndIndexes() throws IOException {
        try (Database sqlite = Database.open(directory);
                Database postgres = Database.open(PostgresServer.shared().newAddress())) {
            assertThat(lines(postgres, """
                    SELECT concat_ws(' ', table_name, column_name, upper(data_type), is_nullable, upper(column_default))
                    FROM information_schema.columns WHERE table_schema = 'public'"""))
                    .contains("sandboxes deleting BOOLEAN NO FALSE")
                    .isEqualTo(lines(sqlite, """
                    SELECT concat_ws(' ', t.name, c.name, c.type, iif(c."notnull" OR c.pk, 'NO', 'YES'), c.dflt_value)
                    FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"""));
            assertThat(lines(postgres, "SELECT indexname FROM pg_indexes"))
                    .containsAll(
                            lines(sqlite, "SELECT name FROM sqlite_master WHERE type = 'index' AND sql IS NOT NULL"));
            assertThat(lines(postgres, """
                    SELECT table_name || ' ' || column_name FROM information_schema.columns
                    WHERE table_schema = 'public' AND data_type = 'text' AND collation_name IS DISTINCT FROM 'C'""")).isEmpty();
        }
    }

    private static List<String> lines(Database database, String sql) {
        return database.select((row, _) -> row.getString(1), sql).stream()
                .filter(line -> !line.startsWith("flyway"))
                .sorted()
                .toList();
    }
}
