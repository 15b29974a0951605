package dev.glovebox.store;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

public final class SnapshotTable {
    private static final String EXPIRED = "NOT deleted AND lifetime > 0 AND last_used_at + lifetime <= ?";

    private final Database database;

    SnapshotTable(Database database) {
        this.database = database;
    }

    public void insert(Snapshot snapshot) {
        long now = snapshot.createdAt().toEpochMilli();
        database.execute(
                """
                INSERT INTO snapshots (id, team, project, sandbox_id, session_id, parent_id, base, manual, bytes, lifetime, created_at, updated_at, last_used_at)
                VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
                snapshot.id(),
                snapshot.project().team(),
                snapshot.project().name(),
                snapshot.sandboxId(),
                snapshot.sessionId(),
                snapshot.parentId(),
                Columns.json(snapshot.base()),
                snapshot.manual(),
                snapshot.bytes(),
                snapshot.lifetime() == null ? null : snapshot.lifetime().toMillis(),
                now,
                now,
                now);
    }

    public Optional<Snapshot> find(String id) {
        return select("id = ?", id).stream().findFirst();
    }

    /** @param sandboxId null for those of all the project's sandboxes */
    public Page<Snapshot> list(Project project, @Nullable String sandboxId, Page.Request request) {
        return request.byCreation(
                database,
                "snapshots",
                project,
                sandboxId,
                (row, _) -> read(row),
                snapshot -> new Page.Position(Long.toString(snapshot.createdAt().toEpochMilli()), snapshot.id()));
    }

    /** Newest first. */
    public List<Snapshot> childrenOf(String id, int limit) {
        return select("parent_id = ? ORDER BY created_at DESC LIMIT ?", id, limit);
    }

    /** Those that are not deleted, newest first. */
    public List<Snapshot> of(String sandboxId) {
        return select("sandbox_id = ? AND NOT deleted ORDER BY created_at DESC, id DESC", sandboxId);
    }

    public List<Snapshot> expired(Instant now) {
        return select(EXPIRED + " LIMIT 1000", now.toEpochMilli());
    }

    /** Whether it is what any sandbox would resume from. */
    public boolean isCurrent(String id) {
        return database.query(handle -> handle.select(
                        "SELECT 1 FROM sandboxes WHERE current_snapshot_id = ? AND NOT deleting LIMIT 1", id)
                .mapTo(Integer.class)
                .findOne()
                .isPresent());
    }

    public void setLifetime(String id, @Nullable Duration lifetime, Instant now) {
        database.execute(
                "UPDATE snapshots SET lifetime = ?, updated_at = ? WHERE id = ?",
                lifetime == null ? null : lifetime.toMillis(),
                now.toEpochMilli(),
                id);
    }

    /** Gives a lifetime, from now, to those of the sandbox that had none only because they were current. */
    public void startAgeing(String sandboxId, Duration lifetime, Instant now) {
        database.execute("""
                UPDATE snapshots SET lifetime = ?, last_used_at = ? WHERE sandbox_id = ? AND lifetime IS NULL
                AND NOT EXISTS (SELECT 1 FROM sandboxes WHERE current_snapshot_id = snapshots.id AND id = snapshots.sandbox_id)""", lifetime.toMillis(), now.toEpochMilli(), sandboxId);
    }

    /** Returns false if it has been deleted. */
    public boolean markUsed(String id, Instant now) {
        return database.execute(
                        "UPDATE snapshots SET last_used_at = ? WHERE id = ? AND NOT deleted", now.toEpochMilli(), id)
                == 1;
    }

    /** Returns whether it did, which it does not to one that has just been used. */
    public boolean markDeletedIfExpired(String id, Instant now) {
        return database.execute(
                        "UPDATE snapshots SET deleted = TRUE, updated_at = ? WHERE id = ? AND " + EXPIRED,
                        now.toEpochMilli(),
                        id,
                        now.toEpochMilli())
                == 1;
    }

    public void markDeleted(String id, Instant now) {
        database.execute(
                "UPDATE snapshots SET deleted = TRUE, updated_at = ? WHERE id = ? AND NOT deleted",
                now.toEpochMilli(),
                id);
    }

    private List<Snapshot> select(String condition, Object... values) {
        return database.select((row, _) -> read(row), "SELECT * FROM snapshots WHERE " + condition, values);
    }

    private static Snapshot read(ResultSet row) throws SQLException {
        return new Snapshot(
                row.getString("id"),
                Columns.project(row),
                row.getString("sandbox_id"),
                row.getString("session_id"),
                row.getString("parent_id"),
                Columns.fromJson(row, "base", Base.class),
                row.getBoolean("manual"),
                row.getBoolean("deleted"),
                row.getLong("bytes"),
                Columns.optionalDuration(row, "lifetime"),
                Columns.instant(row, "created_at"),
                Columns.instant(row, "updated_at"),
                Columns.instant(row, "last_used_at"));
    }
}
