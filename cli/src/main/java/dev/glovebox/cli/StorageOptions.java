package dev.glovebox.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.glovebox.machine.DataSize;
import dev.glovebox.machine.ImageName;
import dev.glovebox.sandboxes.ImageReference;
import dev.glovebox.sandboxes.StorageSettings;
import dev.glovebox.store.Secret;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The settings for drives, custom images and a fleet's saved disks. */
final class StorageOptions {
    @Option(names = "--max-drive-size", paramLabel = "SIZE", description = "The largest drive. Default: 16T.")
    DataSize maxDriveSize = DataSize.parse("16T");

    @Option(
            names = "--runtime-image",
            paramLabel = "NAME=IMAGE",
            split = Settings.LIST,
            splitSynopsisLabel = ",",
            description = "Start sandboxes that ask for this runtime from that image. Repeatable.")
    @Nullable
    List<String> runtimeImages;

    @Option(
            names = "--registry-auth",
            paramLabel = "FILE",
            description = "Logins for registries, in the form of Docker's config.json. Every project pulls with them.")
    @Nullable
    Path registryAuth;

    @Option(
            names = "--insecure-registry",
            paramLabel = "HOST[:PORT]",
            split = Settings.LIST,
            splitSynopsisLabel = ",",
            description = "A registry that has no TLS. Repeatable.")
    @Nullable
    List<String> insecureRegistries;

    @Option(
            names = "--autosave-interval",
            paramLabel = "DURATION",
            description = "How often a node saves its running sandboxes' files. Default: 1m.")
    Duration autosaveInterval = Duration.ofMinutes(1);

    @Option(
            names = "--deletion-grace",
            paramLabel = "DURATION",
            description =
                    "How long a fleet's bucket keeps deleted files, for a database that is restored. Default: 1d.")
    Duration deletionGrace = Duration.ofDays(1);

    StorageSettings settings() throws IOException {
        if (autosaveInterval.toSeconds() < 1) {
            throw new IllegalArgumentException("--autosave-interval must be at least 1s");
        }
        if (maxDriveSize.bytes() > DataSize.parse("16T").bytes() || maxDriveSize.toMegabytes() < 1) {
            throw new IllegalArgumentException("--max-drive-size must be from 1M to 16T");
        }
        Map<String, String> runtimes = new HashMap<>();
        for (String mapping : requireNonNullElse(runtimeImages, List.<String>of())) {
            String[] parts = mapping.split("=", 2);
            if (parts.length < 2
                    || parts[0].isEmpty()
                    || ImageReference.parse(parts[1]).isEmpty()) {
                throw new IllegalArgumentException(
                        "--runtime-image takes NAME=IMAGE, such as node22=registry.example.com/node:22, not '" + mapping
                                + "'");
            }
            runtimes.put(ImageName.find(parts[0]).map(ImageName::shortName).orElse(parts[0]), parts[1]);
        }
        return new StorageSettings(
                maxDriveSize,
                runtimes,
                registryAuth == null ? Map.of() : logins(registryAuth),
                requireNonNullElse(insecureRegistries, List.<String>of()).stream()
                        .map(StorageOptions::host)
                        .toList(),
                autosaveInterval.toMillis(),
                deletionGrace.toMillis());
    }

    private static Map<String, Secret> logins(Path file) throws IOException {
        JsonNode entries;
        try {
            entries = new JsonMapper().readTree(TextFiles.read(file)).path("auths");
        } catch (JsonProcessingException _) {
            // Without the cause, which may quote a password.
            throw new IOException("--registry-auth " + file + " is not valid JSON");
        }
        Map<String, Secret> logins = new HashMap<>();
        entries.forEachEntry((server, entry) -> {
            String login = entry.has("username")
                    ? Base64.getEncoder()
                            .encodeToString((entry.path("username").asText() + ":"
                                            + entry.path("password").asText())
                                    .getBytes(UTF_8))
                    : entry.path("auth").asText();
            if (!login.isEmpty()) {
                logins.put(host(server), new Secret(login));
            }
        });
        if (logins.isEmpty()) {
            throw new IOException(
                    "--registry-auth " + file + " has no login under \"auths\"; credential helpers are not run");
        }
        return logins;
    }

    private static String host(String server) {
        return server.toLowerCase(Locale.ROOT)
                .replaceFirst("^https?://", "")
                .replaceFirst("/.*", "")
                .replaceFirst("^(index|registry-1)\\.docker\\.io$", "docker.io");
    }
}
