package dev.glovebox.store;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.SequencedMap;
import org.jdbi.v3.core.statement.UnableToExecuteStatementException;
import org.jspecify.annotations.Nullable;

/** Keeps statements prepared, since preparing one takes longer than running it. For one thread at a time. */
final class Statements {
    private static final int KEPT = 256;

    interface Use<T> {
        T of(PreparedStatement statement) throws SQLException;
    }

    private final Connection connection;
    /** The least recently used comes first. One that is in use is not here. */
    private final SequencedMap<String, PreparedStatement> idle = new LinkedHashMap<>();

    Statements(Connection connection) {
        this.connection = connection;
    }

    <T> T run(String sql, @Nullable Object[] values, Use<T> use) {
        try {
            PreparedStatement kept = idle.remove(sql);
            PreparedStatement statement = kept != null ? kept : connection.prepareStatement(sql);
            T result;
            try {
                bind(statement, values);
                result = use.of(statement);
                statement.clearParameters();
            } catch (SQLException | RuntimeException e) {
                statement.close();
                throw e;
            }
            keep(sql, statement);
            return result;
        } catch (SQLException e) {
            throw new UnableToExecuteStatementException(e, null);
        }
    }

    static void bind(PreparedStatement statement, @Nullable Object[] values) throws SQLException {
        for (int i = 0; i < values.length; i++) {
            statement.setObject(i + 1, values[i]);
        }
    }

    private void keep(String sql, PreparedStatement statement) throws SQLException {
        if (idle.putIfAbsent(sql, statement) != null) {
            statement.close();
        } else if (idle.size() > KEPT) {
            idle.pollFirstEntry().getValue().close();
        }
    }
}
