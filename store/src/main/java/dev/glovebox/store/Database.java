package dev.glovebox.store;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.flywaydb.core.Flyway;
import org.flywaydb.core.api.FlywayException;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.Jdbi;
import org.jdbi.v3.core.mapper.RowMapper;
import org.jspecify.annotations.Nullable;
import org.sqlite.SQLiteConfig;
import org.sqlite.SQLiteDataSource;

/**
 * The embedded SQLite database, which the server and the token commands may have open at once. A change that has
 * returned is on disk.
 */
public final class Database implements AutoCloseable {
    private static final int BUSY_MILLIS = 30_000;

    private final Handle handle;
    private final Statements statements;
    private final ReentrantLock lock = new ReentrantLock();

    private Database(Handle handle) {
        this.handle = handle;
        this.statements = new Statements(handle.getConnection());
    }

    public static Database open(Path directory) throws IOException {
        return open(directory, Flyway::migrate, "a newer");
    }

    /** For use beside a server that may be of an earlier release, whose database must stay as it is. */
    public static Database openWithoutMigrating(Path directory) throws IOException {
        return open(directory, Flyway::validate, "another release of");
    }

    private static Database open(Path directory, Consumer<Flyway> prepare, String otherRelease) throws IOException {
        SQLiteConfig config = new SQLiteConfig();
        config.setJournalMode(SQLiteConfig.JournalMode.WAL);
        config.setSynchronous(SQLiteConfig.SynchronousMode.FULL);
        config.setTransactionMode(SQLiteConfig.TransactionMode.IMMEDIATE);
        config.setBusyTimeout(BUSY_MILLIS);
        config.enforceForeignKeys(true);
        SQLiteDataSource source = new SQLiteDataSource(config);
        source.setUrl("jdbc:sqlite:" + directory.resolve("glovebox.db"));

        // Flyway takes no lock of its own on SQLite.
        try (FileChannel file = FileChannel.open(
                        directory.resolve("migration.lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
                FileLock _ = file.lock()) {
            prepare.accept(Flyway.configure()
                    .dataSource(source)
                    .locations("classpath:dev/glovebox/store/migrations")
                    .failOnMissingLocations(true)
                    // By default it would accept a database that a newer release has migrated.
                    .ignoreMigrationPatterns(new String[0])
                    .load());
        } catch (FlywayException e) {
            throw new IOException(
                    "cannot open the database; it is damaged, or from " + otherRelease + " Glovebox: " + e.getMessage(),
                    e);
        }
        return new Database(Jdbi.create(source).open());
    }

    public SandboxTable sandboxes() {
        return new SandboxTable(this);
    }

    public SessionTable sessions() {
        return new SessionTable(this);
    }

    public CommandTable commands() {
        return new CommandTable(this);
    }

    public TokenTable tokens() {
        return new TokenTable(this);
    }

    public SnapshotTable snapshots() {
        return new SnapshotTable(this);
    }

    public DriveTable drives() {
        return new DriveTable(this);
    }

    public ImageTable images() {
        return new ImageTable(this);
    }

    public LooseDiskTable looseDisks() {
        return new LooseDiskTable(this);
    }

    public SpareTable spares() {
        return new SpareTable(this);
    }

    public SealedTable sealed() {
        return new SealedTable(this);
    }

    public KeptTrailTable keptTrails() {
        return new KeptTrailTable(this);
    }

    public WorkerTable workers() {
        return new WorkerTable(this);
    }

    public RunTable runs() {
        return new RunTable(this);
    }

    public StateTable states() {
        return new StateTable(this);
    }

    public VariableTable variables() {
        return new VariableTable(this);
    }

    public RowTable rows() {
        return new RowTable(this);
    }

    public MirroredPageTable mirroredPages() {
        return new MirroredPageTable(this);
    }

    public DeliveryTable deliveries() {
        return new DeliveryTable(this);
    }

    public UsageTable usage() {
        return new UsageTable(this);
    }

    public PlanTable plans() {
        return new PlanTable(this);
    }

    public ConsolePassTable consolePasses() {
        return new ConsolePassTable(this);
    }

    public IdempotencyTable idempotencyKeys() {
        return new IdempotencyTable(this);
    }

    /** Makes several changes, to any tables, as one. */
    public void atomically(Runnable changes) {
        change(connection -> connection.useTransaction(_ -> changes.run()));
    }

    public <T> T inTransaction(Supplier<T> changes) {
        return query(connection -> connection.inTransaction(_ -> changes.get()));
    }

    <T> List<T> select(RowMapper<T> mapper, String sql, @Nullable Object... values) {
        return query(_ -> statements.run(sql, values, statement -> {
            try (ResultSet row = statement.executeQuery()) {
                List<T> rows = new ArrayList<>();
                while (row.next()) {
                    rows.add(mapper.map(row, null));
                }
                return rows;
            }
        }));
    }

    <T> Optional<T> selectOne(RowMapper<T> mapper, String sql, @Nullable Object... values) {
        return select(mapper, sql, values).stream().findFirst();
    }

    /** Returns how many rows it changed. */
    int execute(String sql, @Nullable Object... values) {
        return query(_ -> statements.run(sql, values, PreparedStatement::executeUpdate));
    }

    <T> T query(Function<Handle, T> query) {
        lock.lock();
        try {
            return query.apply(handle);
        } finally {
            lock.unlock();
        }
    }

    void change(Consumer<Handle> change) {
        var _ = query(connection -> {
            change.accept(connection);
            return true;
        });
    }

    @Override
    public void close() {
        change(Handle::close);
    }
}
