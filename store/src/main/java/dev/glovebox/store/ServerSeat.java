package dev.glovebox.store;

import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import javax.sql.DataSource;

/**
 * The right to be a PostgreSQL database's one server: a lock that lasts as long as a connection of its own. If that
 * breaks it is taken again. Meanwhile {@link Home} still keeps out all but a copy of the data directory.
 */
final class ServerSeat implements AutoCloseable {
    /** Locks with two keys are apart from those with one, which transactions take. */
    private static final String TAKE = "SET lock_timeout = '2s'; SELECT pg_advisory_lock(1195524696, 1)";

    /** After a cut in the network, PostgreSQL may still think that our last connection holds it. */
    private static final String END_OUR_EARLIER = """
            SELECT pg_terminate_backend(pid) FROM pg_stat_activity
            WHERE application_name = current_setting('application_name') AND pid <> pg_backend_pid()""";

    private static final String LOCK_TIMEOUT = "55P03";
    private static final Duration CHECK_PERIOD = Duration.ofSeconds(1);
    private static final int CHECK_SECONDS = 5;

    private final DataSource source;
    private Connection connection;
    private boolean closed;

    /** @param onLost runs if another server got it while the connection was broken */
    ServerSeat(PostgresAddress address, Runnable onLost) throws IOException {
        this.source = PostgresConnections.source(address, "glovebox server " + Ids.randomHex(8));
        try {
            this.connection = take(source);
        } catch (SQLException e) {
            throw LOCK_TIMEOUT.equals(e.getSQLState())
                    ? new IOException(
                            "another server is using " + address + "; several servers need --blob-store too", e)
                    : PostgresConnections.cannotConnect(address, e);
        }
        Thread.ofVirtual().name("server-seat").start(() -> {
            while (keep(onLost)) {
                LockSupport.parkNanos(CHECK_PERIOD.toNanos());
            }
        });
    }

    @Override
    public synchronized void close() {
        closed = true;
        try {
            connection.close();
        } catch (SQLException _) {
            // It is broken, which frees the lock too.
        }
    }

    /** Returns whether to go on. */
    private synchronized boolean keep(Runnable onLost) {
        try {
            if (!closed && !connection.isValid(CHECK_SECONDS)) {
                connection.close();
                connection = take(source);
            }
        } catch (SQLException e) {
            if (LOCK_TIMEOUT.equals(e.getSQLState())) {
                onLost.run();
                return false;
            }
        }
        return !closed;
    }

    private static Connection take(DataSource source) throws SQLException {
        Connection connection = source.getConnection();
        try (Statement statement = connection.createStatement()) {
            statement.execute(END_OUR_EARLIER);
            statement.execute(TAKE);
            return connection;
        } catch (SQLException e) {
            connection.close();
            throw e;
        }
    }
}
