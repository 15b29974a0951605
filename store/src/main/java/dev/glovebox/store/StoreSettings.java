package dev.glovebox.store;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Where the records and blobs are, and the master key. Each is null for what is in the data directory.
 *
 * @param masterKey as {@link MasterKey#parse} takes it
 */
public record StoreSettings(
        @Nullable PostgresAddress database,
        @Nullable S3Address blobs,
        @Nullable Secret masterKey) {
    public static final StoreSettings EMBEDDED = new StoreSettings(null, null, null);

    /** Whether it needs the libraries that the embedded stores do without. */
    public boolean usesExternal() {
        return database != null || blobs != null;
    }

    /** Whether the server is a node, of which there may be many. */
    public boolean isFleet() {
        return database != null && blobs != null;
    }

    @Nullable
    MasterKey givenKey() throws IOException {
        return masterKey == null ? null : MasterKey.parse("the master key", masterKey);
    }
}
