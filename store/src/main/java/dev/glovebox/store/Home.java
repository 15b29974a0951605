package dev.glovebox.store;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/**
 * Ties a PostgreSQL database to the data directory that has its disks. A server with another directory would take every
 * sandbox for lost, and record that.
 */
final class Home {
    private static final String NAME = "data directory";

    private final Database database;
    private final MasterKey key;
    private final String id;

    Home(Database database, MasterKey key, Path directory) throws IOException {
        Path file = directory.resolve("directory.id");
        if (!Files.exists(file)) {
            Notes.write(file, Ids.randomHex(16));
        }
        this.database = database;
        this.key = key;
        this.id = Files.readString(file).strip();
    }

    boolean isUnclaimed() {
        return database.sealed().serverKey(NAME).isEmpty();
    }

    boolean isHere() {
        return database.sealed()
                .serverKey(NAME)
                .flatMap(stored -> key.open(NAME, stored))
                .equals(Optional.of(id));
    }

    /** Does nothing if another has. */
    void claim() {
        database.sealed().setServerKeyIfAbsent(NAME, key.seal(NAME, id));
    }
}
