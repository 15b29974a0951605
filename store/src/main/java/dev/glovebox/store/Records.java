package dev.glovebox.store;

import java.io.IOException;
import java.nio.file.Path;

/** A database, with the master key that is known to be its own. */
public record Records(Database database, MasterKey key) implements AutoCloseable {
    public Records {
        database = database.withKey(key);
    }

    public static Records open(Path directory, StoreSettings settings) throws IOException {
        MasterKey given = settings.givenKey();
        if (settings.database() != null && given == null) {
            throw new IOException(
                    "--database needs the master key, in GLOVEBOX_MASTER_KEY or --master-key-file; for a new database, 'openssl rand -base64 32' makes one");
        }
        Database database = settings.database() == null ? Database.open(directory) : Database.open(settings.database());
        try {
            return new Records(database, MasterKey.of(database, directory, given));
        } catch (IOException | RuntimeException e) {
            database.close();
            throw e;
        }
    }

    @Override
    public void close() {
        database.close();
    }
}
