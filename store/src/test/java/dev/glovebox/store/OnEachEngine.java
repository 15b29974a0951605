package dev.glovebox.store;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** Runs each test of the store suite on an empty database of each kind. */
@ParameterizedClass
@EnumSource(Dialect.class)
abstract class OnEachEngine {
    @TempDir
    static Path directory;

    static Database database;

    private static PostgresAddress address;

    @Parameter
    Dialect dialect;

    @BeforeParameterizedClassInvocation
    static void create(Dialect dialect) throws IOException {
        address = dialect == Dialect.SQLITE ? null : PostgresServer.shared().newAddress();
        database = open();
    }

    @AfterParameterizedClassInvocation
    static void close() {
        database.close();
    }

    /** The same tables, as another process would have them. */
    static Database open() throws IOException {
        return address == null ? Database.open(directory) : Database.open(address);
    }

    @AfterEach
    void empty() {
        List<String> tables = dialect == Dialect.SQLITE
                ? TableCopy.tables(database)
                : database.select(
                        (row, _) -> row.getString(1),
                        "SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind = 'r' AND relname NOT LIKE 'flyway%' ORDER BY oid");
        database.inBulk(() -> tables.reversed().forEach(table -> database.execute("DELETE FROM " + table)));
    }
}
