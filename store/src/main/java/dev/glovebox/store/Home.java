package dev.glovebox.store;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Ties a PostgreSQL database to the data directory that has its disks. A server with another directory would take every
 * sandbox for lost, and record that. A fleet's database has no such directory, once all that was there is in the bucket. */
final class Home {
    private static final String NAME = "data directory";

    private static final String FLEET = " fleet";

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
        return claimant().startsWith(id);
    }

    boolean isFleet() {
        return claimant().endsWith(FLEET);
    }

    /** Does nothing if a server has. */
    void claimForFleet() {
        database.sealed().setServerKeyIfAbsent(NAME, key.seal(NAME, FLEET));
    }

    void openToFleet() {
        database.sealed().setServerKey(NAME, key.seal(NAME, id + FLEET));
    }

    /** Does nothing if another has. */
    void claim() {
        database.sealed().setServerKeyIfAbsent(NAME, key.seal(NAME, id));
    }

    private String claimant() {
        return database.sealed()
                .serverKey(NAME)
                .flatMap(stored -> key.open(NAME, stored))
                .orElse("");
    }
}
