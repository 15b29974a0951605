package dev.glovebox.store;

import static java.util.Objects.requireNonNullElse;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import java.io.IOException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLTransientConnectionException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import javax.sql.DataSource;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.Jdbi;
import org.jdbi.v3.core.statement.UnableToExecuteStatementException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A pool of connections, at READ COMMITTED. Each {@link Lock} is an advisory lock that ends with its transaction. */
final class PostgresEngine implements Engine {
    private static final Logger LOG = LoggerFactory.getLogger(PostgresEngine.class);
    private static final int OLDEST_VERSION = 14;
    private static final int CONNECTIONS = 16;
    private static final Duration PATIENCE = Duration.ofSeconds(2);
    private static final int WAITS_WHILE_BUSY = 15;
    private static final String PROGRAM_LIMIT = "54000";
    private static final String READ_ONLY = "25006";

    /** The SQL states of a lost connection, a shutdown, a lack of resources, a deadlock, a timeout, and a standby. */
    private static final Pattern PASSING = Pattern.compile("(08|53|57|58|40)...|55P03|25P03|25006");

    /** One thread's use of one connection. */
    private record Loan(Handle handle, NavigableSet<Lock> held, List<Runnable> afterCommit) {}

    private final HikariDataSource pool;
    private final Jdbi jdbi = Jdbi.create(this::connect);
    private final ScopedValue<Loan> loan = ScopedValue.newInstance();
    private final AtomicBoolean failing = new AtomicBoolean();

    private PostgresEngine(DataSource source) {
        HikariConfig config = new HikariConfig();
        config.setDataSource(source);
        config.setPoolName("database");
        config.setMaximumPoolSize(CONNECTIONS);
        config.setMinimumIdle(1);
        config.setConnectionTimeout(PATIENCE.toMillis());
        config.setValidationTimeout(PATIENCE.toMillis() / 2);
        config.setInitializationFailTimeout(-1);
        this.pool = new HikariDataSource(config);
    }

    static Engine open(PostgresAddress address) throws IOException {
        DataSource source = PostgresConnections.source(address, "glovebox");
        try (Connection connection = source.getConnection();
                PreparedStatement query = connection.prepareStatement("SHOW server_encoding");
                ResultSet encoding = query.executeQuery()) {
            if (connection.getMetaData().getDatabaseMajorVersion() < OLDEST_VERSION
                    || !encoding.next()
                    || !encoding.getString(1).equals("UTF8")) {
                throw new IOException("%s must be on PostgreSQL %d or later, with the encoding UTF8"
                        .formatted(address, OLDEST_VERSION));
            }
        } catch (SQLException e) {
            throw PostgresConnections.cannotConnect(address, e);
        }
        Migrations.prepare(source, "postgresql", Migrations.Mode.MIGRATE);
        return new PostgresEngine(source);
    }

    /** For a database that has been opened already. */
    static Engine fencedBy(Lease lease, PostgresAddress address) {
        return new PostgresEngine(PostgresConnections.source(address, "glovebox " + lease.node(), lease));
    }

    @Override
    public Dialect dialect() {
        return Dialect.POSTGRESQL;
    }

    @Override
    public <T> T query(Function<Handle, T> query) {
        if (loan.isBound()) {
            try {
                return query.apply(loan.get().handle());
            } catch (RuntimeException e) {
                throw explained(e);
            }
        }
        List<Runnable> afterCommit = new ArrayList<>();
        T result;
        try (Handle handle = jdbi.open()) {
            result = ScopedValue.where(loan, new Loan(handle, new TreeSet<>(), afterCommit))
                    .call(() -> query.apply(handle));
        } catch (RuntimeException e) {
            throw explained(e);
        }
        if (failing.get() && failing.getAndSet(false)) {
            LOG.warn("the database answers again");
        }
        afterCommit.forEach(Runnable::run);
        return result;
    }

    @Override
    public <T> T run(String sql, @Nullable Object[] values, Statements.Use<T> use) {
        return query(handle -> {
            // The driver keeps statements prepared.
            try (PreparedStatement statement = handle.getConnection().prepareStatement(sql)) {
                Statements.bind(statement, values);
                return use.of(statement);
            } catch (SQLException e) {
                throw new UnableToExecuteStatementException(e, null);
            }
        });
    }

    @Override
    public <T> T inTransaction(Lock lock, Supplier<T> changes) {
        return query(handle -> handle.inTransaction(_ -> {
            take(lock);
            return changes.get();
        }));
    }

    @Override
    public <T> T holding(Lock lock, Supplier<T> statement) {
        return inTransaction(lock, statement);
    }

    @Override
    public void inBulk(Runnable changes) {
        changes.run();
    }

    @Override
    public void afterCommit(Runnable action) {
        if (loan.isBound()) {
            loan.get().afterCommit().add(action);
        } else {
            action.run();
        }
    }

    @Override
    public void close() {
        pool.close();
    }

    private void take(Lock lock) {
        NavigableSet<Lock> held = loan.get().held();
        Lock later = held.higher(lock);
        if (later != null && !held.contains(lock)) {
            throw new IllegalStateException(lock + " must be taken before " + later);
        }
        if (held.add(lock)) {
            var _ = run(
                    "SELECT pg_advisory_xact_lock(hashtextextended(?, 0))",
                    new Object[] {lock.kind() + " " + lock.name()},
                    PreparedStatement::execute);
        }
    }

    /** A caller waits longer for its turn at a database that answers than for one that does not. */
    private Connection connect() throws SQLException {
        for (int waits = 1; ; waits++) {
            try {
                return EscapedText.POSTGRESQL.over(pool.getConnection());
            } catch (SQLTransientConnectionException e) {
                if (waits == WAITS_WHILE_BUSY || pool.getHikariPoolMXBean().getActiveConnections() < CONNECTIONS / 2) {
                    throw e;
                }
            }
        }
    }

    private RuntimeException explained(RuntimeException failure) {
        SQLException cause = Causes.find(failure, SQLException.class).orElse(null);
        if (cause == null || failure instanceof StoreUnavailableException || failure instanceof KeyTooLongException) {
            return failure;
        }
        if (pool.isClosed()) {
            // Background work goes on for the moment between this and the end of the process.
            return new StoreUnavailableException("the server is shutting down", cause);
        }
        String state = String.valueOf(cause.getSQLState());
        if (state.equals(PROGRAM_LIMIT)) {
            return new KeyTooLongException(cause);
        }
        if (!(cause instanceof SQLTransientConnectionException)
                && !PASSING.matcher(state).matches()) {
            return failure;
        }
        if (state.equals(READ_ONLY)) {
            // The server is no longer the primary, and its connections would pass every check for ever.
            pool.getHikariPoolMXBean().softEvictConnections();
        }
        if (!failing.getAndSet(true)) {
            LOG.warn(
                    "the database is unavailable: {}",
                    requireNonNullElse(cause.getCause(), cause).getMessage());
        }
        // Callers outside are shown this, so it does not say where the database is.
        return new StoreUnavailableException("the database is unavailable; try again shortly", cause);
    }
}
