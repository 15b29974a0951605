package dev.glovebox.cli;

import dev.glovebox.machine.helper.DataDirectory;
import dev.glovebox.machine.helper.Notary;
import dev.glovebox.machine.helper.Unprivileged;
import dev.glovebox.store.PostgresAddress;
import dev.glovebox.store.RootKey;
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

    /** Read once, since the file may be a pipe. */
    private @Nullable RootKey key;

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
        PostgresAddress address = database == null ? null : PostgresAddress.parse(database, environment);
        RootKey given = masterKey(environment);
        return new StoreSettings(address, null, given == null ? null : given.forServer());
    }

    /** Lets a migration be repeated with no key given, although the directory has been a node's since. */
    StoreOptions orKeptKey(DataOption data) throws IOException {
        if (masterKey(System.getenv()) == null) {
            key = RootKey.keptIn(data.path.resolve("machine")).orElse(null);
        }
        return this;
    }

    /** For a directory that has been migrated with its own key. */
    StoreOptions orOwnKey(DataOption data) throws IOException {
        if (key == null) {
            key = RootKey.ofServer(data.path.resolve("server"));
        }
        return this;
    }

    /** For a node, before its server starts. A server that had the master key could forge what root signs. */
    Notary notary(DataDirectory data) throws IOException {
        if (key == null) {
            // The server says that it needs one.
            return Notary.NONE;
        }
        if (keyFile != null && Unprivileged.couldRead(keyFile, data, Installation.sharedWithJails())) {
            throw new IOException(
                    "a node's unprivileged server could read %s; keep the master key outside %s, in a file of mode 600"
                            .formatted(keyFile, data.server()));
        }
        key.withdraw(data.server(), data.machine());
        return new Notary(key.forAttestations());
    }

    private @Nullable RootKey masterKey(Map<String, String> environment) throws IOException {
        String variable = environment.getOrDefault(KEY_VARIABLE, "");
        if (keyFile != null && !variable.isEmpty()) {
            throw new IllegalArgumentException("give either " + KEY_VARIABLE + " or --master-key-file");
        }
        if (key == null && keyFile != null) {
            key = RootKey.parse(keyFile.toString(), new Secret(TextFiles.read(keyFile)));
        } else if (key == null && !variable.isEmpty()) {
            key = RootKey.parse(KEY_VARIABLE, new Secret(variable));
        }
        return key;
    }
}
