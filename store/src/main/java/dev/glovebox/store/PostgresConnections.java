package dev.glovebox.store;

import java.io.IOException;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Collections;
import java.util.Set;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;
import org.postgresql.ds.PGSimpleDataSource;
import org.postgresql.ssl.DefaultJavaSSLFactory;

/** Dials PostgreSQL. The password is never part of a URL, which libraries would log. */
final class PostgresConnections {
    private static final int CONNECT_SECONDS = 5;
    private static final int SILENCE_SECONDS = 60;

    /** So that a client that has vanished or hangs loses its locks. */
    private static final String SESSION = """
            SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
            SET idle_in_transaction_session_timeout = '60s'; SET lock_timeout = '30s';
            SET default_transaction_isolation = 'read committed'""";

    /** The first key of the lock that each connection of a node shares. The second is its epoch. */
    private static final int EPOCHS = 1195524697;

    private static final String OF_EPOCH =
            " FROM pg_locks WHERE locktype = 'advisory' AND mode = 'ShareLock' AND objsubid = 2 AND classid = %d AND objid = %d AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";

    private PostgresConnections() {}

    static PGSimpleDataSource source(PostgresAddress address, String application) {
        return source(address, application, null);
    }

    /** @param lease without which no connection opens */
    static PGSimpleDataSource source(PostgresAddress address, String application, @Nullable Lease lease) {
        Source source = new Source(lease == null ? null : lease.epoch());
        if (lease != null) {
            lease.onLapse(source::abortAll);
        }
        source.setServerNames(new String[] {address.host()});
        source.setPortNumbers(new int[] {address.port()});
        source.setDatabaseName(address.database());
        source.setUser(address.user());
        source.setPassword(address.password().reveal());
        source.setSslMode(address.sslMode());
        source.setSslRootCert(address.parameters().get("sslrootcert"));
        if (address.sslMode().startsWith("verify") && !address.parameters().containsKey("sslrootcert")) {
            // The driver would look for a file in a home directory, which the server has not.
            source.setSslfactory(DefaultJavaSSLFactory.class.getName());
        }
        // After a failover the name may still lead to the old primary, which would take connections as a standby.
        source.setTargetServerType("primary");
        source.setApplicationName(application);
        source.setConnectTimeout(CONNECT_SECONDS);
        source.setLoginTimeout(2 * CONNECT_SECONDS);
        source.setSocketTimeout(SILENCE_SECONDS);
        source.setTcpKeepAlive(true);
        // The details quote rows.
        source.setLogServerErrorDetail(false);
        return source;
    }

    static boolean anyOf(Connection connection, int epoch) throws SQLException {
        return hasRow(connection, "SELECT 1" + OF_EPOCH.formatted(EPOCHS, epoch));
    }

    /** For an epoch that no lease has any more. Getting their lock proves that its connections have gone. */
    static void endAll(Connection connection, int epoch) throws SQLException {
        hasRow(connection, "SELECT pg_terminate_backend(pid)" + OF_EPOCH.formatted(EPOCHS, epoch));
        hasRow(connection, "SELECT pg_advisory_xact_lock(%d, %d)".formatted(EPOCHS, epoch));
    }

    static IOException cannotConnect(PostgresAddress address, SQLException cause) {
        String reason = String.valueOf(cause.getMessage());
        String advice = !address.parameters().containsKey("sslmode") && reason.matches("(?s).*(SSL|hostname).*")
                ? " (TLS is verified: name a private authority with ?sslrootcert=FILE, or give ?sslmode=disable on a network that you trust)"
                : "";
        return new IOException("cannot connect to %s: %s%s".formatted(address, reason, advice), cause);
    }

    private static boolean hasRow(Connection connection, String sql) throws SQLException {
        try (Statement statement = connection.createStatement();
                ResultSet rows = statement.executeQuery(sql)) {
            return rows.next();
        }
    }

    private static final class Source extends PGSimpleDataSource {
        private final @Nullable Integer epoch;

        private final transient Set<Connection> open =
                Collections.synchronizedSet(Collections.newSetFromMap(new WeakHashMap<>()));

        Source(@Nullable Integer epoch) {
            this.epoch = epoch;
        }

        /** On a node that is cut off, their statements would otherwise wait a minute for an answer. */
        void abortAll() {
            for (Connection connection : open.toArray(new Connection[0])) {
                open.remove(connection);
                try {
                    connection.abort(Runnable::run);
                } catch (SQLException _) {
                    // It is closed already.
                }
            }
        }

        @Override
        public Connection getConnection(@Nullable String user, @Nullable String password) throws SQLException {
            Connection connection = super.getConnection(user, password);
            try (Statement statement = connection.createStatement()) {
                statement.execute(SESSION);
                if (epoch != null) {
                    // In this order, so that whoever marks the lease as lost either finds the lock or is seen here.
                    statement.execute("SELECT pg_advisory_lock_shared(%d, %d)".formatted(EPOCHS, epoch));
                    if (!hasRow(connection, "SELECT 1 FROM nodes WHERE NOT lost AND epoch = " + epoch)) {
                        throw new SQLException("this node has lost its lease", "08004");
                    }
                }
                open.add(connection);
                return connection;
            } catch (SQLException e) {
                connection.close();
                throw e;
            }
        }
    }
}
