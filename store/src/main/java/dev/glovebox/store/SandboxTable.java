package dev.glovebox.store;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

public final class SandboxTable {
    public enum Order {
        CREATED_AT,
        NAME,
        STATUS_UPDATED_AT,
        CURRENT_SNAPSHOT_ID
    }

    /** @param search is looked for, in any case of ASCII, in the name and in each tag written as key:value */
    public record Filter(
            String namePrefix,
            Map.@Nullable Entry<String, String> tag,
            @Nullable Status status,
            String search) {
        public Filter(String namePrefix, Map.@Nullable Entry<String, String> tag, @Nullable Status status) {
            this(namePrefix, tag, status, "");
        }
    }

    private static final int ROWS_AT_ONCE = 8;
    private static final String OF_PROJECT =
            "SELECT * FROM sandboxes WHERE team = :team AND project = :project AND NOT deleting";

    private static final String ENVIRONMENT = "environment";

    private final Database database;

    SandboxTable(Database database) {
        this.database = database;
    }

    /** The caller's transaction makes the row and its variables one change. */
    public void insert(Sandbox sandbox) {
        long now = sandbox.createdAt().toEpochMilli();
        database.execute(
                """
                INSERT INTO sandboxes (id, team, project, name, image, image_id, directory, settings, session_id, status,
                    created_at, updated_at, status_updated_at, profile, current_snapshot_id)
                VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
                sandbox.id(),
                sandbox.project().team(),
                sandbox.project().name(),
                sandbox.name(),
                sandbox.image(),
                sandbox.base().imageId(),
                sandbox.directory(),
                json(sandbox.settings()),
                sandbox.sessionId(),
                sandbox.status().name(),
                now,
                now,
                now,
                Columns.jsonOrNull(sandbox.base().profile()),
                sandbox.currentSnapshotId());
        database.environments()
                .insert(sandbox.id(), sandbox.project(), sandbox.settings().environment());
    }

    /** Finds one that is being deleted too, because it still holds the name. */
    public Optional<Sandbox> find(Project project, String name) {
        return one(
                "SELECT * FROM sandboxes WHERE team = ? AND project = ? AND name = ?",
                project.team(),
                project.name(),
                name);
    }

    public Optional<Sandbox> find(String id) {
        return one("SELECT * FROM sandboxes WHERE id = ?", id);
    }

    public List<Sandbox> beingDeleted() {
        return database.select((row, _) -> read(row), "SELECT * FROM sandboxes WHERE deleting");
    }

    public Page<Sandbox> list(Project project, Filter filter, Order order, Page.Request request) {
        Dialect dialect = database.dialect();
        Map<String, Object> bindings = new HashMap<>(request.bindings());
        bindings.putAll(Columns.bindings(project));
        bindings.put("prefix", filter.namePrefix());
        StringBuilder sql = new StringBuilder(OF_PROJECT + " AND substr(name, 1, length(:prefix)) = :prefix");
        if (filter.tag() != null) {
            sql.append(" AND EXISTS (SELECT 1 FROM %s tag WHERE tag.key = :key AND tag.value = :value)"
                    .formatted(dialect.eachTag("settings")));
            bindings.putAll(
                    Map.of("key", filter.tag().getKey(), "value", filter.tag().getValue()));
        }
        if (!filter.search().isEmpty()) {
            sql.append(" AND (%s OR EXISTS (SELECT 1 FROM %s tag WHERE %s))"
                    .formatted(
                            dialect.contains("name", ":search"),
                            dialect.eachTag("settings"),
                            dialect.contains("tag.key || ':' || tag.value", ":search")));
            bindings.put("search", filter.search());
        }
        if (filter.status() != null) {
            sql.append(" AND status = :status");
            bindings.put("status", filter.status().name());
        }
        sql.append(request.clause(
                order == Order.CURRENT_SNAPSHOT_ID
                        ? "coalesce(current_snapshot_id, 'none')"
                        : order.name().toLowerCase(Locale.ROOT)));
        Function<Sandbox, Page.Position> position = sandbox -> new Page.Position(
                switch (order) {
                    case CREATED_AT -> Long.toString(sandbox.createdAt().toEpochMilli());
                    case NAME -> sandbox.name();
                    case CURRENT_SNAPSHOT_ID -> requireNonNullElse(sandbox.currentSnapshotId(), "none");
                    case STATUS_UPDATED_AT ->
                        Long.toString(sandbox.statusUpdatedAt().toEpochMilli());
                },
                sandbox.id());
        return database.stream(handle -> handle.createQuery(sql)
                .bindMap(bindings)
                .setFetchSize(ROWS_AT_ONCE)
                .map((row, _) -> read(row))
                .withIterator(found -> request.page(found, Sandbox::heapBytes, position)));
    }

    public void setSettings(String id, SandboxSettings settings, Instant now) {
        database.atomically(Lock.sandbox(id), () -> {
            database.execute(
                    "UPDATE sandboxes SET settings = ?, updated_at = ? WHERE id = ?",
                    json(settings),
                    now.toEpochMilli(),
                    id);
            if (!settings.environment().equals(new Environment.Stored(id))) {
                database.environments().delete(id);
                find(id).ifPresent(sandbox ->
                        database.environments().insert(id, sandbox.project(), settings.environment()));
            }
        });
    }

    public void setStatus(String id, String sessionId, Status status, boolean hasFiles, Instant now) {
        database.execute(
                "UPDATE sandboxes SET session_id = ?, status = ?, has_files = ?, updated_at = ?, status_updated_at = ? WHERE id = ?",
                sessionId,
                status.name(),
                hasFiles,
                now.toEpochMilli(),
                now.toEpochMilli(),
                id);
    }

    public void setBase(String id, Base base) {
        database.execute(
                "UPDATE sandboxes SET image = ?, image_id = ?, directory = ?, profile = ? WHERE id = ?",
                base.reference(),
                base.imageId(),
                base.directory(),
                Columns.jsonOrNull(base.profile()),
                id);
    }

    public void setCurrentSnapshot(String id, String snapshotId) {
        database.execute("UPDATE sandboxes SET current_snapshot_id = ? WHERE id = ?", snapshotId, id);
    }

    /** Those from before there were snapshots. */
    public List<Sandbox> stoppedWithFiles() {
        return database.select(
                (row, _) -> read(row),
                "SELECT * FROM sandboxes WHERE has_files AND status IN ('STOPPED', 'FAILED') AND NOT deleting");
    }

    /** The node that may have output or audit records of it that the blob store has not. */
    public Optional<String> custodian(String id) {
        return database.selectOne(
                (row, _) -> row.getString(1),
                "SELECT custodian FROM sandboxes WHERE id = ? AND custodian IS NOT NULL",
                id);
    }

    public void setCustodian(String id, String node) {
        database.execute("UPDATE sandboxes SET custodian = ? WHERE id = ?", node, id);
    }

    /** Does nothing if another node has become that. */
    public void clearCustodian(String id, String node) {
        database.execute("UPDATE sandboxes SET custodian = NULL WHERE id = ? AND custodian = ?", id, node);
    }

    public boolean isBeingDeleted(String id) {
        return one("SELECT * FROM sandboxes WHERE id = ? AND deleting", id).isPresent();
    }

    public void markDeleting(String id) {
        database.execute("UPDATE sandboxes SET deleting = TRUE WHERE id = ?", id);
    }

    /** Takes its sessions and their commands with it. */
    public void delete(String id) {
        database.execute("DELETE FROM sandboxes WHERE id = ?", id);
    }

    private Optional<Sandbox> one(String sql, Object... values) {
        return database.selectOne((row, _) -> read(row), sql, values);
    }

    /** The member "environment" is empty if there are no variables, and absent if they are sealed. */
    private static String json(SandboxSettings settings) {
        ObjectNode json = Columns.JSON.valueToTree(settings);
        if (settings.environment().equals(Environment.NONE)) {
            json.putObject(ENVIRONMENT);
        }
        return json.toString();
    }

    private static SandboxSettings settings(ResultSet row) throws SQLException {
        ObjectNode json = Columns.fromJson(row, "settings", ObjectNode.class);
        JsonNode plain = json.remove(ENVIRONMENT);
        return Columns.JSON
                .convertValue(json, SandboxSettings.class)
                .withEnvironment(
                        plain == null
                                ? new Environment.Stored(row.getString("id"))
                                : new Environment.Given(Columns.JSON.convertValue(plain, EnvironmentTable.VARIABLES)));
    }

    private static Sandbox read(ResultSet row) throws SQLException {
        return new Sandbox(
                row.getString("id"),
                Columns.project(row),
                row.getString("name"),
                new Base(
                        row.getString("image"),
                        row.getString("image_id"),
                        row.getString("directory"),
                        row.getString("profile") == null ? null : Columns.fromJson(row, "profile", Profile.class)),
                row.getString("current_snapshot_id"),
                settings(row),
                row.getBoolean("has_files"),
                row.getString("session_id"),
                Status.valueOf(row.getString("status")),
                Columns.instant(row, "created_at"),
                Columns.instant(row, "updated_at"),
                Columns.instant(row, "status_updated_at"),
                Duration.ofMillis(row.getLong("total_cpu")),
                Duration.ofMillis(row.getLong("total_duration")),
                new Traffic(row.getLong("total_ingress"), row.getLong("total_egress")));
    }
}
