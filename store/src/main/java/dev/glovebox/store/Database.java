package dev.glovebox.store;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.nio.file.Path;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.mapper.RowMapper;
import org.jspecify.annotations.Nullable;

/**
 * The tables, in the embedded SQLite database or on PostgreSQL. The server and the token commands may have them open at
 * once. A change that has returned is on disk. On PostgreSQL any call may throw {@link StoreUnavailableException}.
 */
public final class Database implements AutoCloseable {
    private final Engine engine;
    private final @Nullable MasterKey key;

    Database(Engine engine) {
        this(engine, null);
    }

    private Database(Engine engine, @Nullable MasterKey key) {
        this.engine = engine;
        this.key = key;
    }

    public static Database open(Path directory) throws IOException {
        Move.DATABASE.refuseIfBegun(directory);
        return new Database(new SqliteEngine(directory, Migrations.Mode.MIGRATE));
    }

    /** For use beside a server that may be of an earlier release, whose database must stay as it is. */
    public static Database openWithoutMigrating(Path directory) throws IOException {
        Move.DATABASE.refuseIfBegun(directory);
        return new Database(new SqliteEngine(directory, Migrations.Mode.VALIDATE));
    }

    public static Database open(PostgresAddress address) throws IOException {
        return new Database(PostgresEngine.open(address));
    }

    public SandboxTable sandboxes() {
        return new SandboxTable(this);
    }

    public EnvironmentTable environments() {
        return new EnvironmentTable(this);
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

    public SavedDiskTable savedDisks() {
        return new SavedDiskTable(this);
    }

    public ChunkTable chunks() {
        return new ChunkTable(this);
    }

    public BucketTable bucket() {
        return new BucketTable(this);
    }

    public AutosaveTable autosaves() {
        return new AutosaveTable(this);
    }

    public SpareTable spares() {
        return new SpareTable(this);
    }

    public NodeTable nodes() {
        return new NodeTable(this);
    }

    public ClaimTable claims() {
        return new ClaimTable(this);
    }

    public RequestCountTable requestCounts() {
        return new RequestCountTable(this);
    }

    public PreviewTable previews() {
        return new PreviewTable(this);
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
    public void atomically(Lock lock, Runnable changes) {
        var _ = inTransaction(lock, () -> {
            changes.run();
            return true;
        });
    }

    /** One inside another is part of that, and its lock is held until that ends. */
    public <T> T inTransaction(Lock lock, Supplier<T> changes) {
        return engine.inTransaction(lock, changes);
    }

    /** For changes that need not be made as one. SQLite still makes them so, to sync its file once. */
    public void inBulk(Runnable changes) {
        engine.inBulk(changes);
    }

    /** For waking a thread that must see what this one has changed. */
    public void afterCommit(Runnable action) {
        engine.afterCommit(action);
    }

    /** Whether a query is answered now. */
    public boolean isReachable() {
        try {
            return dialect() == Dialect.SQLITE
                    || !select((_, _) -> true, "SELECT 1").isEmpty();
        } catch (StoreUnavailableException _) {
            return false;
        }
    }

    /** The same database, able to seal and open what its tables keep sealed. */
    Database withKey(MasterKey given) {
        return new Database(engine, given);
    }

    MasterKey key() {
        return requireNonNull(key, "this database was opened without its master key");
    }

    Dialect dialect() {
        return engine.dialect();
    }

    <T> List<T> select(RowMapper<T> mapper, String sql, @Nullable Object... values) {
        return engine.run(sql, values, statement -> {
            try (ResultSet row = statement.executeQuery()) {
                List<T> rows = new ArrayList<>();
                while (row.next()) {
                    rows.add(mapper.map(row, null));
                }
                return rows;
            }
        });
    }

    List<String> texts(String sql, @Nullable Object... values) {
        return select((row, _) -> row.getString(1), sql, values);
    }

    <T> Optional<T> selectOne(RowMapper<T> mapper, String sql, @Nullable Object... values) {
        return select(mapper, sql, values).stream().findFirst();
    }

    /** Returns how many rows it changed. */
    int execute(String sql, @Nullable Object... values) {
        return engine.run(sql, values, PreparedStatement::executeUpdate);
    }

    /** For a statement that must not fall between the reading and the writing of one who holds the lock. */
    int execute(Lock lock, String sql, @Nullable Object... values) {
        return engine.holding(lock, () -> execute(sql, values));
    }

    /** For a query whose reader may stop early. PostgreSQL sends rows in portions only within a transaction. */
    <T> T stream(Function<Handle, T> query) {
        return query(handle -> dialect() == Dialect.SQLITE ? query.apply(handle) : handle.inTransaction(query::apply));
    }

    <T> T query(Function<Handle, T> query) {
        return engine.query(query);
    }

    void change(Consumer<Handle> change) {
        var _ = query(connection -> {
            change.accept(connection);
            return true;
        });
    }

    @Override
    public void close() {
        engine.close();
    }
}
