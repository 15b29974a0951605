package dev.glovebox.store;

import static java.util.Objects.requireNonNullElse;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Copies the rows of every table from SQLite to PostgreSQL, a few at a time. */
final class TableCopy {
    private static final int BATCH_ROWS = 1000;
    private static final int BATCH_CHARACTERS = 4 << 20;

    private final Database source;
    private final Database target;

    TableCopy(Database source, Database target) {
        this.source = source;
        this.target = target;
    }

    /** In the order of their creation, so that each comes after those that it refers to. */
    static List<String> tables(Database sqlite) {
        return sqlite.select(
                (row, _) -> row.getString(1),
                "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name NOT LIKE 'flyway%' ORDER BY rowid");
    }

    /** The proof of its master key does not count. */
    Optional<String> occupiedTable() {
        return tables(source).stream().filter(table -> count(target, table) > 0).findFirst();
    }

    /** For a transaction on each side. Returns how many rows there were. */
    long run() {
        long total = 0;
        for (String table : tables(source)) {
            source.change(from -> target.change(to -> {
                try {
                    copy(table, from.getConnection(), to.getConnection());
                } catch (SQLException e) {
                    // A batch's own message quotes the row.
                    SQLException cause = requireNonNullElse(e.getNextException(), e);
                    throw new IllegalStateException(
                            "cannot copy the table " + table + ": " + cause.getMessage(), cause);
                }
            }));
            long rows = count(source, table);
            long arrived = count(target, table);
            if (arrived != rows) {
                throw new IllegalStateException(
                        "the table %s has %d rows, and its copy %d".formatted(table, rows, arrived));
            }
            total += rows;
        }
        return total;
    }

    private static long count(Database database, String table) {
        return database.select((row, _) -> row.getLong(1), "SELECT count(*) FROM " + rowsOf(table))
                .getFirst();
    }

    private static String rowsOf(String table) {
        return table.equals("server_keys") ? "server_keys WHERE name <> '" + MasterKey.CHECK + "'" : table;
    }

    private static void copy(String table, Connection from, Connection to) throws SQLException {
        try (PreparedStatement select = from.prepareStatement("SELECT * FROM " + rowsOf(table));
                ResultSet row = select.executeQuery()) {
            ResultSetMetaData shape = row.getMetaData();
            List<String> columns = new ArrayList<>();
            Set<Integer> booleans = new HashSet<>();
            for (int i = 1; i <= shape.getColumnCount(); i++) {
                columns.add(shape.getColumnName(i));
                if (shape.getColumnTypeName(i).equals("BOOLEAN")) {
                    booleans.add(i);
                }
            }
            try (PreparedStatement insert = to.prepareStatement("INSERT INTO %s (%s) VALUES (%s)"
                    .formatted(
                            table,
                            String.join(", ", columns),
                            String.join(", ", Collections.nCopies(columns.size(), "?"))))) {
                long characters = 0;
                for (long rows = 1; row.next(); rows++) {
                    for (int i = 1; i <= columns.size(); i++) {
                        Object value = booleans.contains(i) ? row.getBoolean(i) : row.getObject(i);
                        characters += value instanceof String text ? text.length() : 0;
                        insert.setObject(i, value);
                    }
                    insert.addBatch();
                    if (rows % BATCH_ROWS == 0 || characters > BATCH_CHARACTERS) {
                        insert.executeBatch();
                        characters = 0;
                    }
                }
                insert.executeBatch();
            }
        }
    }
}
