package dev.glovebox.store;

import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

public final class DriveTable {
    public enum Order {
        CREATED_AT,
        UPDATED_AT,
        NAME
    }

    private static final String SELECT = """
            SELECT *, (SELECT b.name FROM sessions s JOIN sandboxes b ON b.id = s.sandbox_id WHERE s.id = drives.session_id) AS sandbox_name
            FROM drives WHERE team = :team AND project = :project""";

    private final Database database;

    DriveTable(Database database) {
        this.database = database;
    }

    public void insert(Drive drive) {
        long now = drive.createdAt().toEpochMilli();
        database.execute(
                "INSERT INTO drives (id, team, project, name, max_bytes, written, parent_id, root_id, created_at, updated_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                drive.id(),
                drive.project().team(),
                drive.project().name(),
                drive.name(),
                drive.maxBytes(),
                drive.written(),
                drive.parentId(),
                drive.rootId(),
                now,
                now);
    }

    public Optional<Drive> find(Project project, String nameOrId) {
        return select(project, " AND :key IN (name, id) ORDER BY name = :key DESC", Map.of("key", nameOrId)).stream()
                .findFirst();
    }

    public int count(Project project) {
        return database.query(handle -> handle.select(
                        "SELECT count(*) FROM drives WHERE team = ? AND project = ?", project.team(), project.name())
                .mapTo(Integer.class)
                .one());
    }

    public Page<Drive> list(Project project, String namePrefix, Order order, Page.Request request) {
        Map<String, Object> bindings = new HashMap<>(request.bindings());
        bindings.put("prefix", namePrefix);
        List<Drive> rows = select(
                project,
                " AND substr(name, 1, length(:prefix)) = :prefix"
                        + request.clause(order.name().toLowerCase(Locale.ROOT)),
                bindings);
        return request.page(
                rows,
                drive -> new Page.Position(
                        order == Order.NAME
                                ? drive.name()
                                : Long.toString((order == Order.CREATED_AT ? drive.createdAt() : drive.updatedAt())
                                        .toEpochMilli()),
                        drive.id()));
    }

    public void attach(String id, String sessionId, Instant now) {
        database.execute(
                "UPDATE drives SET session_id = ?, written = TRUE, updated_at = ? WHERE id = ?",
                sessionId,
                now.toEpochMilli(),
                id);
    }

    public List<String> writtenBy(String sessionId) {
        return database.select((row, _) -> row.getString(1), "SELECT id FROM drives WHERE session_id = ?", sessionId);
    }

    public void setBytes(String id, long bytes) {
        database.execute("UPDATE drives SET bytes = ? WHERE id = ?", bytes, id);
    }

    public void detachAll(String sessionId, Instant now) {
        database.execute(
                "UPDATE drives SET session_id = NULL, updated_at = ? WHERE session_id = ?",
                now.toEpochMilli(),
                sessionId);
    }

    public void delete(String id) {
        database.execute("DELETE FROM drives WHERE id = ?", id);
    }

    private List<Drive> select(Project project, String rest, Map<String, Object> bindings) {
        return database.query(handle -> handle.createQuery(SELECT + rest)
                .bindMap(Columns.bindings(project))
                .bindMap(bindings)
                .map((row, _) -> new Drive(
                        row.getString("id"),
                        project,
                        row.getString("name"),
                        row.getLong("max_bytes"),
                        row.getBoolean("written"),
                        row.getString("parent_id"),
                        row.getString("root_id"),
                        row.getString("session_id"),
                        row.getString("sandbox_name"),
                        Columns.instant(row, "created_at"),
                        Columns.instant(row, "updated_at")))
                .list());
    }
}
