package dev.glovebox.bench;

import java.io.IOException;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Whether a long past slows the present. Two servers take turns. */
final class HistoryBench {
    private static final String PEER = "the same, with 100";
    /** In each of these columns, a copy has its number after the original's value. */
    private static final List<String> NAMES = List.of("id", "name", "session_id", "sandbox_id");

    private HistoryBench() {}

    static List<Row> run(Lab lab) throws Exception {
        try (Server old = withPast(lab, 100_000);
                Server young = withPast(lab, 100)) {
            Row create = new Row("create, with 100,000 past sessions", PEER, Row.MILLIS, 1.2);
            create.inTurns(5, 25, () -> create(old.api(), create.ours), () -> create(young.api(), create.theirs));
            List<Row> rows = new ArrayList<>(List.of(create));
            for (String kind : List.of("sandboxes", "sessions")) {
                String path = kind.equals("sessions") ? "/v2/sandboxes/sessions" : "/v2/sandboxes";
                Row list = new Row("list " + kind + ", with 100,000 past sessions", PEER, Row.MILLIS, 1.2);
                rows.add(list.inTurns(
                        300,
                        300,
                        () -> list.ours.time(() -> old.api().get(path)),
                        () -> list.theirs.time(() -> young.api().get(path))));
            }
            return rows;
        }
    }

    private static void create(Api api, Samples samples) throws Exception {
        api.awaitPool();
        StartBench.timed(samples, api::create).delete();
        api.awaitPool();
    }

    /** They are copies of the records of one real sandbox, which ran a command and stopped. */
    private static Server withPast(Lab lab, int sessions) throws IOException, InterruptedException, SQLException {
        Server server = lab.serve("--pool", 1);
        server.api().create(Map.of("persistent", false)).run("true").post("stop");
        server.stop();
        try (Connection database = DriverManager.getConnection(
                        "jdbc:sqlite:" + server.data().resolve("server/glovebox.db"));
                Statement statement = database.createStatement()) {
            for (String table : List.of("sandboxes", "sessions", "commands")) {
                List<String> values = new ArrayList<>();
                try (ResultSet columns =
                        statement.executeQuery("SELECT name FROM pragma_table_info('" + table + "')")) {
                    while (columns.next()) {
                        String column = columns.getString(1);
                        values.add(
                                NAMES.contains(column)
                                        ? column + " || n"
                                        : column.endsWith("_at") ? column + " - n * 1000" : column);
                    }
                }
                statement.execute(
                        "WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < %d) INSERT INTO %s SELECT %s FROM %2$s, copies"
                                .formatted(sessions - 1, table, String.join(", ", values)));
            }
        }
        return server.start();
    }
}
