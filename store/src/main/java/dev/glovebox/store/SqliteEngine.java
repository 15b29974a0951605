package dev.glovebox.store;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.Jdbi;
import org.jspecify.annotations.Nullable;
import org.sqlite.SQLiteConfig;
import org.sqlite.SQLiteDataSource;

/** One connection, at which threads take turns. Other processes may have the file open too. */
final class SqliteEngine implements Engine {
    static final String FILE = "glovebox.db";

    private static final int BUSY_MILLIS = 30_000;

    private final Handle handle;
    private final Statements statements;
    private final ReentrantLock turn = new ReentrantLock();

    SqliteEngine(Path directory, Migrations.Mode mode) throws IOException {
        SQLiteConfig config = new SQLiteConfig();
        config.setJournalMode(SQLiteConfig.JournalMode.WAL);
        config.setSynchronous(SQLiteConfig.SynchronousMode.FULL);
        config.setTransactionMode(SQLiteConfig.TransactionMode.IMMEDIATE);
        config.setBusyTimeout(BUSY_MILLIS);
        config.enforceForeignKeys(true);
        SQLiteDataSource source = new SQLiteDataSource(config);
        source.setUrl("jdbc:sqlite:" + directory.resolve(FILE));

        // Flyway takes no lock of its own on SQLite.
        try (FileChannel file = FileChannel.open(
                        directory.resolve("migration.lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
                FileLock _ = file.lock()) {
            Migrations.prepare(source, "migrations", mode);
        }
        this.handle = Jdbi.create(source).open();
        this.statements = new Statements(handle.getConnection());
    }

    @Override
    public Dialect dialect() {
        return Dialect.SQLITE;
    }

    @Override
    public <T> T query(Function<Handle, T> query) {
        turn.lock();
        try {
            return query.apply(handle);
        } finally {
            turn.unlock();
        }
    }

    @Override
    public <T> T run(String sql, @Nullable Object[] values, Statements.Use<T> use) {
        return query(_ -> statements.run(sql, values, use));
    }

    @Override
    public <T> T inTransaction(Lock lock, Supplier<T> changes) {
        return query(_ -> handle.inTransaction(_ -> changes.get()));
    }

    @Override
    public <T> T holding(Lock lock, Supplier<T> statement) {
        return statement.get();
    }

    @Override
    public void inBulk(Runnable changes) {
        var _ = query(_ -> {
            handle.useTransaction(_ -> changes.run());
            return true;
        });
    }

    /** Whoever it wakes waits for their turn, which comes after the commit. */
    @Override
    public void afterCommit(Runnable action) {
        action.run();
    }

    @Override
    public void close() {
        var _ = query(_ -> {
            handle.close();
            return true;
        });
    }
}
