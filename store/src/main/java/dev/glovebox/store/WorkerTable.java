package dev.glovebox.store;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Workers and their versions. */
public final class WorkerTable {
    private final Database database;

    WorkerTable(Database database) {
        this.database = database;
    }

    public void insert(String id, Project project, String name, Instant now) {
        database.execute(
                "INSERT INTO workers (id, team, project, name, created_at, updated_at) VALUES (?, ?, ?, ?, ?, ?)",
                id,
                project.team(),
                project.name(),
                name,
                now.toEpochMilli(),
                now.toEpochMilli());
    }

    public Optional<Worker> find(Project project, String name) {
        return select("NOT deleted AND team = ? AND project = ? AND name = ?", project.team(), project.name(), name)
                .stream()
                .findFirst();
    }

    public Optional<Worker> find(String id) {
        return select("NOT deleted AND id = ?", id).stream().findFirst();
    }

    /** In order. Their records together could be too large to hold. */
    public List<String> names(Project project) {
        return database.texts(
                "SELECT name FROM workers WHERE NOT deleted AND team = ? AND project = ? ORDER BY name",
                project.team(),
                project.name());
    }

    public List<Worker> deleted() {
        return select("deleted");
    }

    public void serve(String id, int version, Instant now) {
        set(id, "version", version, now);
    }

    public void setPolicy(String id, @Nullable String sealed, Instant now) {
        set(id, "policy", sealed, now);
    }

    public void setTimeout(String id, Duration timeout, Instant now) {
        set(id, "timeout", timeout.toMillis(), now);
    }

    public void markDeleted(String id, Instant now) {
        set(id, "deleted", true, now);
    }

    /** Its versions and rows must be gone. */
    public void delete(String id) {
        database.execute("DELETE FROM workers WHERE id = ?", id);
    }

    /** Higher than any that it has returned for the worker before. */
    public long nextRevision(String id) {
        return database.select(
                        (row, _) -> row.getLong(1),
                        "UPDATE workers SET revision = revision + 1 WHERE id = ? RETURNING revision",
                        id)
                .getFirst();
    }

    public void insertVersion(String id, Worker.Version version, String sealedManifest) {
        database.execute(
                "INSERT INTO worker_versions (worker_id, number, build_id, snapshot_id, manifest, created_at) VALUES (?, ?, ?, ?, ?, ?)",
                id,
                version.number(),
                version.buildId(),
                version.snapshotId(),
                sealedManifest,
                version.createdAt().toEpochMilli());
    }

    /** Newest first. */
    public List<Worker.Version> versions(String id) {
        return database.select(
                (row, _) -> new Worker.Version(
                        row.getInt("number"),
                        row.getString("build_id"),
                        row.getString("snapshot_id"),
                        Columns.instant(row, "created_at")),
                "SELECT number, build_id, snapshot_id, created_at FROM worker_versions WHERE worker_id = ? ORDER BY number DESC",
                id);
    }

    public Optional<String> sealedManifest(String buildId) {
        return database
                .select(
                        (row, _) -> row.getString(1),
                        "SELECT manifest FROM worker_versions WHERE build_id = ?",
                        buildId)
                .stream()
                .findFirst();
    }

    public void deleteVersion(String buildId) {
        database.execute("DELETE FROM worker_versions WHERE build_id = ?", buildId);
    }

    private void set(String id, String column, @Nullable Object value, Instant now) {
        database.execute(
                "UPDATE workers SET " + column + " = ?, updated_at = ? WHERE id = ?", value, now.toEpochMilli(), id);
    }

    private List<Worker> select(String condition, Object... values) {
        return database.select(
                (row, _) -> new Worker(
                        row.getString("id"),
                        Columns.project(row),
                        row.getString("name"),
                        row.getInt("version"),
                        row.getString("policy"),
                        Columns.optionalDuration(row, "timeout"),
                        Columns.instant(row, "created_at"),
                        Columns.instant(row, "updated_at")),
                "SELECT * FROM workers WHERE " + condition,
                values);
    }
}
