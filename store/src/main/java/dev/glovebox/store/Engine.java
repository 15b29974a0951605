package dev.glovebox.store;

import java.util.function.Function;
import java.util.function.Supplier;
import org.jdbi.v3.core.Handle;
import org.jspecify.annotations.Nullable;

/** How a {@link Database} reaches its tables. A call that a thread makes during another has the same connection. */
interface Engine extends AutoCloseable {
    Dialect dialect();

    <T> T query(Function<Handle, T> query);

    <T> T run(String sql, @Nullable Object[] values, Statements.Use<T> use);

    /** Joins the thread's transaction, if it has one. */
    <T> T inTransaction(Lock lock, Supplier<T> changes);

    /** For one statement, which needs no transaction where none runs beside another. */
    <T> T holding(Lock lock, Supplier<T> statement);

    void inBulk(Runnable changes);

    void afterCommit(Runnable action);

    @Override
    void close();
}
