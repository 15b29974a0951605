package dev.glovebox.cli;

import dev.glovebox.store.MasterKey;
import dev.glovebox.store.PostgresAddress;
import dev.glovebox.store.S3Address;
import dev.glovebox.store.Secret;
import dev.glovebox.store.StoreSettings;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Where the records and blobs are, if not in the data directory. */
final class StoreOptions {
    private static final String KEY_VARIABLE = "GLOVEBOX_MASTER_KEY";

    @Option(
            names = "--database",
            paramLabel = "URL",
            description = "postgresql://USER@HOST:PORT/NAME. Default: SQLite, in the data directory.")
    private @Nullable String database;

    @Option(
            names = "--blob-store",
            paramLabel = "URL",
            description =
                    "s3://BUCKET or s3://BUCKET/PREFIX, reached as the AWS_* variables say. Default: the data directory.")
    private @Nullable String blobStore;

    @Option(
            names = "--master-key-file",
            paramLabel = "FILE",
            description =
                    "32 bytes in base64, unless " + KEY_VARIABLE + " has them. Default: a key in the data directory.")
    private @Nullable Path keyFile;

    boolean namesDatabase() {
        return database != null;
    }

    boolean namesExternal() {
        return database != null || blobStore != null;
    }

    StoreSettings settings(Map<String, String> environment) throws IOException {
        StoreSettings records = withoutBlobs(environment);
        if (blobStore == null) {
            return records;
        }
        String bundle = environment.getOrDefault("AWS_CA_BUNDLE", "");
        String authorities;
        try {
            authorities = bundle.isEmpty() ? "" : TextFiles.read(Path.of(bundle));
        } catch (IOException e) {
            throw new IOException("cannot read AWS_CA_BUNDLE: " + Glovebox.describe(e), e);
        }
        return new StoreSettings(
                records.database(), S3Address.parse(blobStore, environment, authorities), records.masterKey());
    }

    /** For a command that reads no blob, and so needs no keys to them. */
    StoreSettings withoutBlobs(Map<String, String> environment) throws IOException {
        return new StoreSettings(
                database == null ? null : PostgresAddress.parse(database, environment), null, masterKey(environment));
    }

    private @Nullable Secret masterKey(Map<String, String> environment) throws IOException {
        String variable = environment.getOrDefault(KEY_VARIABLE, "");
        if (keyFile != null && !variable.isEmpty()) {
            throw new IllegalArgumentException("give either " + KEY_VARIABLE + " or --master-key-file");
        }
        if (keyFile == null && variable.isEmpty()) {
            return null;
        }
        Secret key = new Secret(keyFile == null ? variable : TextFiles.read(keyFile));
        MasterKey.parse(keyFile == null ? KEY_VARIABLE : keyFile.toString(), key);
        return key;
    }
}
