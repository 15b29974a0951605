package dev.glovebox.store;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

public final class RunTable {
    private final Database database;

    RunTable(Database database) {
        this.database = database;
    }

    public void insert(Run run, String node) {
        database.execute(
                "INSERT INTO worker_runs (id, team, project, worker, version, kind, capability, token_id, end_user, started_at, node) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                run.id(),
                run.project().team(),
                run.project().name(),
                run.worker(),
                run.version(),
                run.kind().name(),
                run.capability(),
                run.tokenId(),
                run.user(),
                run.startedAt().toEpochMilli(),
                node);
    }

    public void finish(String id, Run.Ending ending) {
        database.execute(
                "UPDATE worker_runs SET ended_at = ?, cpu = ?, error_code = ?, error = ? WHERE id = ?",
                ending.at().toEpochMilli(),
                ending.cpu() == null ? null : ending.cpu().toMillis(),
                ending.errorCode(),
                ending.error(),
                id);
    }

    public Optional<Run> find(String id) {
        return database.select((row, _) -> read(row), "SELECT * FROM worker_runs WHERE id = ?", id).stream()
                .findFirst();
    }

    public List<Run> unfinished(String node) {
        return database.select(
                (row, _) -> read(row), "SELECT * FROM worker_runs WHERE ended_at IS NULL AND node = ?", node);
    }

    /** Those that have not ended, and whose node is no longer in the fleet. */
    public List<Run> orphaned() {
        return database.select(
                (row, _) -> read(row),
                "SELECT * FROM worker_runs WHERE ended_at IS NULL AND node NOT IN (SELECT id FROM nodes)");
    }

    public Optional<String> nodeOf(String id) {
        return database.selectOne((row, _) -> row.getString(1), "SELECT node FROM worker_runs WHERE id = ?", id);
    }

    /** @param user null for everyone's */
    public Page<Run> list(Project project, String worker, @Nullable String user, Page.Request request) {
        String sql = "SELECT * FROM worker_runs WHERE team = :team AND project = :project AND worker = :worker"
                + (user == null ? "" : " AND end_user = :user") + request.clause("started_at");
        return request.page(
                database.query(handle -> handle.createQuery(sql)
                        .bindMap(Columns.bindings(project))
                        .bindMap(request.bindings())
                        .bind("worker", worker)
                        .bind("user", user)
                        .map((row, _) -> read(row))
                        .list()),
                run -> new Page.Position(Long.toString(run.startedAt().toEpochMilli()), run.id()));
    }

    /** Some of those that started before the time, or beyond each worker's newest. */
    public List<String> expired(Instant before, int keptPerWorker) {
        return database.select((row, _) -> row.getString(1), """
                SELECT id FROM (
                  SELECT id, started_at, row_number() OVER (PARTITION BY team, project, worker ORDER BY started_at DESC) AS place FROM worker_runs) AS ranked
                WHERE (started_at < ? OR place > ?) AND id NOT IN (SELECT id FROM worker_runs WHERE ended_at IS NULL) LIMIT 10000""", before.toEpochMilli(), keptPerWorker);
    }

    public void delete(List<String> ids) {
        database.inBulk(() -> ids.forEach(id -> database.execute("DELETE FROM worker_runs WHERE id = ?", id)));
    }

    private static Run read(ResultSet row) throws SQLException {
        Instant ended = Columns.optionalInstant(row, "ended_at");
        return new Run(
                row.getString("id"),
                Columns.project(row),
                row.getString("worker"),
                row.getInt("version"),
                Run.Kind.valueOf(row.getString("kind")),
                row.getString("capability"),
                row.getString("token_id"),
                row.getString("end_user"),
                Columns.instant(row, "started_at"),
                ended == null
                        ? null
                        : new Run.Ending(
                                ended,
                                Columns.optionalDuration(row, "cpu"),
                                row.getString("error_code"),
                                row.getString("error")));
    }
}
