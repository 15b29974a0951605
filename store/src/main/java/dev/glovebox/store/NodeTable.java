package dev.glovebox.store;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import org.jdbi.v3.core.statement.UnableToExecuteStatementException;

/** The nodes of a fleet. Each writes its own row through its {@link Lease}. */
public final class NodeTable {
    /** The name of a server that is no node. It keeps that if it becomes one. */
    public static final String LOCAL = "local";

    /**
     * What a node says of itself.
     *
     * @param address empty until it listens
     * @param room about how many more sandboxes it would admit
     */
    public record Offer(String address, int guests, int room, boolean draining) {
        static final Offer NONE = new Offer("", 0, 0, false);

        public double utilization() {
            return room == 0 ? 1 : (double) guests / (guests + room);
        }
    }

    /** @param expiresAt by the database's clock; it changes with each renewal */
    public record Member(String id, int epoch, Duration term, long expiresAt, Offer offer, boolean lost) {}

    static final String SELECT = "SELECT * FROM nodes ORDER BY id";

    private final Database database;

    NodeTable(Database database) {
        this.database = database;
    }

    public List<Member> all() {
        return database.select((row, _) -> read(row), SELECT);
    }

    /** Returns false if it has renewed its lease since it was seen. Otherwise it never can again. */
    public boolean markLost(Member seen) {
        return database.execute(
                        "UPDATE nodes SET lost = TRUE WHERE epoch = ? AND expires_at = ?",
                        seen.epoch(),
                        seen.expiresAt())
                == 1;
    }

    /** For one that is lost. When this returns, nothing that it has begun or tries can change the database. */
    public void shutOut(Member lost) {
        var _ = database.query(handle -> {
            try {
                PostgresConnections.endAll(handle.getConnection(), lost.epoch());
                return true;
            } catch (SQLException e) {
                throw new UnableToExecuteStatementException(e, null);
            }
        });
    }

    /** Frees its claims too. */
    public void delete(String id) {
        database.claims().releaseAll(id);
        database.execute("DELETE FROM nodes WHERE id = ?", id);
    }

    static Member read(ResultSet row) throws SQLException {
        return new Member(
                row.getString("id"),
                row.getInt("epoch"),
                Duration.ofMillis(row.getLong("term")),
                row.getLong("expires_at"),
                new Offer(
                        row.getString("address"), row.getInt("guests"), row.getInt("room"), row.getBoolean("draining")),
                row.getBoolean("lost"));
    }
}
