package dev.glovebox.store;

import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;
import org.postgresql.ds.PGSimpleDataSource;

/** Dials PostgreSQL. The password is never part of a URL, which libraries would log. */
final class PostgresConnections {
    private static final int CONNECT_SECONDS = 5;
    private static final int SILENCE_SECONDS = 60;

    /** So that a client that has vanished or hangs loses its locks. */
    private static final String SESSION = """
            SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
            SET idle_in_transaction_session_timeout = '60s'; SET lock_timeout = '30s';
            SET default_transaction_isolation = 'read committed'""";

    private PostgresConnections() {}

    static PGSimpleDataSource source(PostgresAddress address, String application) {
        PGSimpleDataSource source = new Source();
        source.setServerNames(new String[] {address.host()});
        source.setPortNumbers(new int[] {address.port()});
        source.setDatabaseName(address.database());
        source.setUser(address.user());
        source.setPassword(address.password().reveal());
        source.setSslMode(address.parameters().get("sslmode"));
        source.setSslRootCert(address.parameters().get("sslrootcert"));
        source.setApplicationName(application);
        source.setConnectTimeout(CONNECT_SECONDS);
        source.setLoginTimeout(2 * CONNECT_SECONDS);
        source.setSocketTimeout(SILENCE_SECONDS);
        source.setTcpKeepAlive(true);
        // The details quote rows.
        source.setLogServerErrorDetail(false);
        return source;
    }

    static IOException cannotConnect(PostgresAddress address, SQLException cause) {
        return new IOException("cannot connect to %s: %s".formatted(address, cause.getMessage()), cause);
    }

    private static final class Source extends PGSimpleDataSource {
        @Override
        public Connection getConnection(@Nullable String user, @Nullable String password) throws SQLException {
            Connection connection = super.getConnection(user, password);
            try (Statement statement = connection.createStatement()) {
                statement.execute(SESSION);
                return connection;
            } catch (SQLException e) {
                connection.close();
                throw e;
            }
        }
    }
}
