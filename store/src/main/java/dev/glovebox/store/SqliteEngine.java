package dev.glovebox.store;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.sql.SQLException;
import java.util.Set;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.Jdbi;
import org.jdbi.v3.core.JdbiException;
import org.jspecify.annotations.Nullable;
import org.sqlite.SQLiteConfig;
import org.sqlite.SQLiteDataSource;
import org.sqlite.SQLiteErrorCode;
import org.sqlite.SQLiteException;

/** One connection, at which threads take turns. Other processes may have the file open too. */
final class SqliteEngine implements Engine {
    static final String FILE = "glovebox.db";

    private static final int BUSY_MILLIS = 30_000;
    private static final Set<Integer> DISK_FAILURES =
            Set.of(SQLiteErrorCode.SQLITE_FULL.code, SQLiteErrorCode.SQLITE_IOERR.code);

    private final Jdbi jdbi;
    private final ReentrantLock turn = new ReentrantLock();

    // Guarded by turn.
    private Handle handle;
    private Statements statements;
    private boolean diskFailed;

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
        this.jdbi = Jdbi.create(() -> EscapedText.SQLITE.over(source.getConnection()));
        this.handle = jdbi.open();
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
            if (diskFailed && turn.getHoldCount() == 1) {
                reconnect();
            }
            return query.apply(handle);
        } catch (JdbiException e) {
            SQLiteException cause = Causes.find(e, SQLiteException.class)
                    .filter(found -> DISK_FAILURES.contains(found.getErrorCode() & 0xff))
                    .orElseThrow(() -> e);
            diskFailed = true;
            throw new StoreUnavailableException("the database's disk is full or failing: " + cause.getMessage(), e);
        } finally {
            turn.unlock();
        }
    }

    /** SQLite may roll back by itself when its disk fails, and its driver then loses track of the transaction. */
    private void reconnect() {
        // Opened first, because closing the last connection deletes the log, which a full disk could not make again.
        Handle fresh = jdbi.open();
        try {
            handle.getConnection().close();
        } catch (SQLException _) {
            // Nothing more can be done with it.
        }
        handle = fresh;
        statements = new Statements(fresh.getConnection());
        diskFailed = false;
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
