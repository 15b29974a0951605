package dev.glovebox.store;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

public final class SessionTable {
    private final Database database;

    SessionTable(Database database) {
        this.database = database;
    }

    /** The session begins as pending, with the sandbox's settings as they are now. */
    public void insert(
            String id, Sandbox sandbox, @Nullable String sourceSnapshotId, String node, Secret agentKey, Instant now) {
        SandboxSettings settings = sandbox.settings();
        database.execute(
                """
                INSERT INTO sessions (id, sandbox_id, team, project, node, status, vcpus, memory_megabytes, timeout, agent_key,
                    created_at, updated_at, source_snapshot_id, storage)
                VALUES (?, ?, ?, ?, ?, 'PENDING', ?, ?, ?, ?, ?, ?, ?, ?)""",
                id,
                sandbox.id(),
                sandbox.project().team(),
                sandbox.project().name(),
                node,
                settings.vcpus(),
                settings.memoryMegabytes(),
                settings.timeoutMillis(),
                agentKey.reveal(),
                now.toEpochMilli(),
                now.toEpochMilli(),
                sourceSnapshotId,
                Columns.json(settings.storage()));
    }

    public Optional<Session> find(String id) {
        return database.selectOne((row, _) -> read(row), "SELECT * FROM sessions WHERE id = ?", id);
    }

    public boolean isRunning(String id) {
        return find(id).filter(session -> session.status() == Status.RUNNING).isPresent();
    }

    public List<Session> unfinished(String node) {
        return database.select(
                (row, _) -> read(row), "SELECT * FROM sessions WHERE node = ? AND stopped_at IS NULL", node);
    }

    /** Also one that is resuming it, which its own record does not name yet. */
    public Optional<Session> unfinishedOf(String sandboxId) {
        return database.selectOne(
                (row, _) -> read(row), "SELECT * FROM sessions WHERE sandbox_id = ? AND stopped_at IS NULL", sandboxId);
    }

    /** @param project null for all; otherwise its workers' are included */
    public List<String> running(String node, @Nullable Project project) {
        return database.select(
                (row, _) -> row.getString(1),
                "SELECT id FROM sessions WHERE node = ? AND stopped_at IS NULL AND status = 'RUNNING'"
                        + (project == null ? "" : " AND team = ? AND project IN (?, ?)"),
                project == null
                        ? new Object[] {node}
                        : new Object[] {
                            node,
                            project.team(),
                            project.name(),
                            project.annex().name()
                        });
    }

    /** Its workers' included. */
    public int countUnfinished(Project project) {
        return database.select(
                        (row, _) -> row.getInt(1),
                        "SELECT count(*) FROM sessions WHERE team = ? AND project IN (?, ?) AND stopped_at IS NULL AND sandbox_id NOT IN (SELECT id FROM sandboxes WHERE deleting)",
                        project.team(),
                        project.name(),
                        project.annex().name())
                .getFirst();
    }

    /** @param sandboxId null for those of all the project's sandboxes */
    public Page<Session> list(Project project, @Nullable String sandboxId, Page.Request request) {
        return request.byCreation(
                database,
                "sessions",
                project,
                sandboxId,
                (row, _) -> read(row),
                session -> new Page.Position(Long.toString(session.createdAt().toEpochMilli()), session.id()));
    }

    public void markRunning(String id, String sealedAuthority, Instant now) {
        update(
                id,
                now,
                "status = 'RUNNING', started_at = :now, authority = :authority",
                Map.of("authority", sealedAuthority));
    }

    public Optional<String> authority(String id) {
        return database.query(
                handle -> handle.select("SELECT authority FROM sessions WHERE id = ? AND authority IS NOT NULL", id)
                        .mapTo(String.class)
                        .findOne());
    }

    /** Those that it began with. */
    public List<Storage.Mount> mounts(String id) {
        return database.select(
                        (row, _) ->
                                Columns.fromJson(row, "storage", Storage.class).mounts(),
                        "SELECT storage FROM sessions WHERE id = ?",
                        id)
                .getFirst();
    }

    /** Until the session ends with its own. */
    public void setNotice(String id, Notice notice, Instant now) {
        update(id, now, "limit_name = :limit, note = :note", Columns.bindings(notice));
    }

    public void setPaused(String id, boolean paused) {
        database.execute("UPDATE sessions SET paused = ? WHERE id = ?", paused, id);
    }

    public void markRolledBack(String id, Instant now) {
        update(id, now, "rolled_back = TRUE", Map.of());
    }

    public void setTimeout(String id, Duration timeout, Instant now) {
        update(id, now, "timeout = :timeout", Map.of("timeout", timeout.toMillis()));
    }

    public void markStopping(String id, StopReason reason, Instant now) {
        update(
                id,
                now,
                "status = 'STOPPING', stop_requested_at = :now, stop_reason = :reason",
                Map.of("reason", reason.name()));
    }

    /** For whoever finishes the stop. */
    public void setSnapshotLifetime(String id, Duration lifetime) {
        database.execute("UPDATE sessions SET snapshot_lifetime = ? WHERE id = ?", lifetime.toMillis(), id);
    }

    public Optional<Duration> snapshotLifetime(String id) {
        return database.selectOne(
                (row, _) -> Duration.ofMillis(row.getLong(1)),
                "SELECT snapshot_lifetime FROM sessions WHERE id = ? AND snapshot_lifetime IS NOT NULL",
                id);
    }

    public void markEnded(String id, Status status, StopReason reason, @Nullable Notice notice, Instant now) {
        Map<String, @Nullable Object> values = new HashMap<>(Columns.bindings(notice));
        values.putAll(Map.of("status", status.name(), "reason", reason.name()));
        update(
                id,
                now,
                "status = :status, stopped_at = :now, stop_reason = :reason, limit_name = :limit, note = :note, agent_key = '', authority = NULL, paused = FALSE",
                values);
    }

    public void delete(String id) {
        database.execute("DELETE FROM sessions WHERE id = ?", id);
    }

    private void update(String id, Instant now, String assignments, Map<String, ? extends @Nullable Object> values) {
        database.change(handle -> handle.createUpdate(
                        "UPDATE sessions SET updated_at = :now, " + assignments + " WHERE id = :id")
                .bind("id", id)
                .bind("now", now.toEpochMilli())
                .bindMap(values)
                .execute());
    }

    private static Session read(ResultSet row) throws SQLException {
        String reason = row.getString("stop_reason");
        return new Session(
                row.getString("id"),
                row.getString("sandbox_id"),
                row.getString("source_snapshot_id"),
                row.getBoolean("rolled_back"),
                Status.valueOf(row.getString("status")),
                row.getInt("vcpus"),
                row.getInt("memory_megabytes"),
                Duration.ofMillis(row.getLong("timeout")),
                new Secret(row.getString("agent_key")),
                Columns.instant(row, "created_at"),
                Columns.instant(row, "updated_at"),
                Columns.optionalInstant(row, "started_at"),
                Columns.optionalInstant(row, "stop_requested_at"),
                Columns.optionalInstant(row, "stopped_at"),
                reason == null ? null : StopReason.valueOf(reason),
                Columns.notice(row),
                Columns.optionalDuration(row, "cpu"),
                new Traffic(row.getLong("ingress"), row.getLong("egress")),
                row.getString("node"),
                row.getBoolean("paused"));
    }
}
