package dev.glovebox.store;

import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** The audit trails of deleted sandboxes. */
public final class KeptTrailTable {
    private final Database database;

    KeptTrailTable(Database database) {
        this.database = database;
    }

    public void insert(String sandboxId, Project project, String name, long bytes, Instant now) {
        database.execute(
                "INSERT INTO kept_trails (sandbox_id, team, project, name, bytes, deleted_at) VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
                sandboxId,
                project.team(),
                project.name(),
                name,
                bytes,
                now.toEpochMilli());
    }

    /** The id of the last sandbox that had the name. */
    public Optional<String> latest(Project project, String name) {
        return database.query(handle -> handle.select(
                        "SELECT sandbox_id FROM kept_trails WHERE team = ? AND project = ? AND name = ? ORDER BY deleted_at DESC LIMIT 1",
                        project.team(),
                        project.name(),
                        name)
                .mapTo(String.class)
                .findOne());
    }

    /** Those deleted before the time, and each project's oldest beyond the size. */
    public List<String> expired(Instant before, long projectBytes, int limit) {
        return database.query(handle -> handle.select("""
                        SELECT sandbox_id FROM (
                          SELECT sandbox_id, deleted_at, sum(bytes) OVER (PARTITION BY team, project ORDER BY deleted_at DESC) AS total
                          FROM kept_trails) AS sized
                        WHERE deleted_at < ? OR total > ? LIMIT ?""", before.toEpochMilli(), projectBytes, limit)
                .mapTo(String.class)
                .list());
    }

    public void delete(List<String> sandboxIds) {
        database.inBulk(
                () -> sandboxIds.forEach(id -> database.execute("DELETE FROM kept_trails WHERE sandbox_id = ?", id)));
    }
}
