package dev.glovebox.store;

import java.io.IOException;
import java.sql.SQLException;
import java.util.Optional;
import javax.sql.DataSource;
import org.flywaydb.core.Flyway;
import org.flywaydb.core.api.FlywayException;

/** Brings a schema up to this release's. A change to it needs a migration for each engine. */
final class Migrations {
    enum Mode {
        MIGRATE,
        VALIDATE
    }

    /** The SQL state with which a migration refuses to run beside an earlier release. */
    private static final String IN_USE = "55006";

    private Migrations() {}

    static void prepare(DataSource source, String directory, Mode mode) throws IOException {
        try {
            Flyway flyway = Flyway.configure()
                    .dataSource(source)
                    .locations("classpath:dev/glovebox/store/" + directory)
                    .failOnMissingLocations(true)
                    // By default it would accept a database that a newer release has migrated.
                    .ignoreMigrationPatterns(new String[0])
                    .load();
            if (mode == Mode.MIGRATE) {
                flyway.migrate();
            } else {
                flyway.validate();
            }
        } catch (FlywayException e) {
            Optional<SQLException> refusal =
                    Causes.find(e, SQLException.class).filter(cause -> IN_USE.equals(cause.getSQLState()));
            if (refusal.isPresent()) {
                throw new IOException(
                        "cannot upgrade the database: "
                                + String.valueOf(refusal.get().getMessage()).replaceAll("^ERROR: |(?s)\n.*", ""),
                        e);
            }
            throw new IOException(
                    "cannot open the database; it is damaged, or from %s Glovebox: %s"
                            .formatted(mode == Mode.MIGRATE ? "a newer" : "another release of", e.getMessage()),
                    e);
        }
    }
}
