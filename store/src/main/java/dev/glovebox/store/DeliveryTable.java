package dev.glovebox.store;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The webhooks' queues, and their dead letters. */
public final class DeliveryTable {
    /**
     * @param dueAt null for a dead letter
     * @param runId of the last attempt
     */
    public record Delivery(
            String id,
            String webhook,
            int attempts,
            @Nullable Instant dueAt,
            @Nullable String error,
            @Nullable String runId,
            Instant receivedAt) {}

    /** @param bytes of both kinds */
    public record Backlog(long queued, long dead, long bytes) {}

    private static final String SELECT =
            "SELECT id, webhook, attempts, due_at, error, run_id, received_at FROM webhook_deliveries WHERE ";

    private final Database database;

    DeliveryTable(Database database) {
        this.database = database;
    }

    public void insert(String id, String workerId, String webhook, String sealedEvent, Instant now) {
        database.execute(
                "INSERT INTO webhook_deliveries (id, worker_id, webhook, due_at, bytes, received_at, event) VALUES (?, ?, ?, ?, ?, ?, ?)",
                id,
                workerId,
                webhook,
                now.toEpochMilli(),
                sealedEvent.length(),
                now.toEpochMilli(),
                sealedEvent);
    }

    public Optional<Delivery> find(String workerId, String id) {
        return database.select((row, _) -> read(row), SELECT + "worker_id = ? AND id = ?", workerId, id).stream()
                .findFirst();
    }

    /** The one that is due first, which may not be due yet. */
    public Optional<Delivery> next(String workerId, String webhook) {
        return database
                .select(
                        (row, _) -> read(row),
                        SELECT + "worker_id = ? AND webhook = ? AND due_at IS NOT NULL ORDER BY due_at, id LIMIT 1",
                        workerId,
                        webhook)
                .stream()
                .findFirst();
    }

    public Page<Delivery> list(String workerId, boolean onlyDead, Page.Request request) {
        String sql = SELECT + "worker_id = :worker" + (onlyDead ? " AND due_at IS NULL" : "")
                + request.clause("received_at");
        return request.page(
                database.query(handle -> handle.createQuery(sql)
                        .bind("worker", workerId)
                        .bindMap(request.bindings())
                        .map((row, _) -> read(row))
                        .list()),
                delivery ->
                        new Page.Position(Long.toString(delivery.receivedAt().toEpochMilli()), delivery.id()));
    }

    public Optional<String> sealedEvent(String id) {
        return database
                .select((row, _) -> row.getString(1), "SELECT event FROM webhook_deliveries WHERE id = ?", id)
                .stream()
                .findFirst();
    }

    public Backlog backlog(String workerId, String webhook) {
        return database.select(
                        (row, _) -> new Backlog(row.getLong(1), row.getLong(2), row.getLong(3)),
                        "SELECT count(due_at), count(*) - count(due_at), coalesce(sum(bytes), 0) FROM webhook_deliveries WHERE worker_id = ? AND webhook = ?",
                        workerId,
                        webhook)
                .getFirst();
    }

    public void update(Delivery delivery) {
        database.execute(
                "UPDATE webhook_deliveries SET attempts = ?, due_at = ?, error = ?, run_id = ? WHERE id = ?",
                delivery.attempts(),
                Columns.millis(delivery.dueAt()),
                delivery.error(),
                delivery.runId(),
                delivery.id());
    }

    public void delete(String id) {
        database.execute("DELETE FROM webhook_deliveries WHERE id = ?", id);
    }

    public void deleteDeadBefore(Instant time) {
        database.execute(
                "DELETE FROM webhook_deliveries WHERE due_at IS NULL AND received_at < ?", time.toEpochMilli());
    }

    private static Delivery read(ResultSet row) throws SQLException {
        return new Delivery(
                row.getString("id"),
                row.getString("webhook"),
                row.getInt("attempts"),
                Columns.optionalInstant(row, "due_at"),
                row.getString("error"),
                row.getString("run_id"),
                Columns.instant(row, "received_at"));
    }
}
