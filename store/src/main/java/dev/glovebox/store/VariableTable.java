package dev.glovebox.store;

import java.time.Instant;
import java.util.List;

/** The variables and secrets of workers. */
public final class VariableTable {
    /**
     * Whose they are.
     *
     * @param workerId empty for the whole project's
     * @param user empty for no one end user's
     */
    public record Owner(Project project, String workerId, String user) {}

    public record Entry(String name, String sealed, Instant updatedAt) {}

    private static final String OF_WORKER = " FROM worker_variables WHERE team = ? AND project = ? AND worker_id = ?";

    private final Database database;

    VariableTable(Database database) {
        this.database = database;
    }

    public List<Entry> of(Owner owner) {
        return database.select(
                (row, _) ->
                        new Entry(row.getString("name"), row.getString("content"), Columns.instant(row, "updated_at")),
                "SELECT *" + OF_WORKER + " AND end_user = ? ORDER BY name",
                owner.project().team(),
                owner.project().name(),
                owner.workerId(),
                owner.user());
    }

    public void put(Owner owner, Entry entry) {
        database.execute(
                """
                INSERT INTO worker_variables (team, project, worker_id, end_user, name, content, updated_at) VALUES (?, ?, ?, ?, ?, ?, ?)
                ON CONFLICT (team, project, worker_id, end_user, name) DO UPDATE SET content = excluded.content, updated_at = excluded.updated_at""",
                owner.project().team(),
                owner.project().name(),
                owner.workerId(),
                owner.user(),
                entry.name(),
                entry.sealed(),
                entry.updatedAt().toEpochMilli());
    }

    /** Returns whether there was one. */
    public boolean delete(Owner owner, String name) {
        return database.execute(
                        "DELETE" + OF_WORKER + " AND end_user = ? AND name = ?",
                        owner.project().team(),
                        owner.project().name(),
                        owner.workerId(),
                        owner.user(),
                        name)
                > 0;
    }

    public void deleteAll(Worker worker) {
        database.execute(
                "DELETE" + OF_WORKER, worker.project().team(), worker.project().name(), worker.id());
    }

    public boolean anyOf(Worker worker) {
        return !database.select(
                        (_, _) -> true,
                        "SELECT 1" + OF_WORKER + " LIMIT 1",
                        worker.project().team(),
                        worker.project().name(),
                        worker.id())
                .isEmpty();
    }
}
