package dev.glovebox.store;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonIgnore;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What the owner of a sandbox can change. This is stored as JSON, so its names are part of the database's format.
 *
 * @param environment is stored apart, by {@link SandboxTable}
 * @param sealedPolicy present if the mode is custom
 */
public record SandboxSettings(
        boolean persistent,
        int vcpus,
        int memoryMegabytes,
        long timeoutMillis,
        @JsonIgnore Environment environment,
        Map<String, String> tags,
        NetworkMode network,
        @Nullable String sealedPolicy,
        Previews previews,
        Storage storage) {
    public enum NetworkMode {
        ALLOW_ALL,
        DENY_ALL,
        CUSTOM
    }

    public SandboxSettings {
        environment = requireNonNullElse(environment, Environment.NONE);
        // Earlier formats lack these.
        storage = requireNonNullElse(storage, Storage.DEFAULT);
        previews = requireNonNullElse(previews, Previews.NONE);
    }

    public SandboxSettings(
            boolean persistent,
            int vcpus,
            int memoryMegabytes,
            long timeoutMillis,
            Map<String, String> environment,
            Map<String, String> tags,
            NetworkMode network) {
        this(
                persistent,
                vcpus,
                memoryMegabytes,
                timeoutMillis,
                new Environment.Given(environment),
                tags,
                network,
                null,
                Previews.NONE,
                Storage.DEFAULT);
    }

    /** With no variables, tags, ports or drives. */
    public static SandboxSettings plain(
            boolean persistent, int vcpus, int memoryMegabytes, Duration timeout, Storage storage) {
        return new SandboxSettings(
                persistent,
                vcpus,
                memoryMegabytes,
                timeout.toMillis(),
                Environment.NONE,
                Map.of(),
                NetworkMode.DENY_ALL,
                null,
                Previews.NONE,
                storage);
    }

    SandboxSettings withEnvironment(Environment other) {
        return new SandboxSettings(
                persistent,
                vcpus,
                memoryMegabytes,
                timeoutMillis,
                other,
                tags,
                network,
                sealedPolicy,
                previews,
                storage);
    }

    public SandboxSettings withTags(Map<String, String> other) {
        return new SandboxSettings(
                persistent,
                vcpus,
                memoryMegabytes,
                timeoutMillis,
                environment,
                other,
                network,
                sealedPolicy,
                previews,
                storage);
    }

    public SandboxSettings withPreviews(Previews other) {
        return new SandboxSettings(
                persistent,
                vcpus,
                memoryMegabytes,
                timeoutMillis,
                environment,
                tags,
                network,
                sealedPolicy,
                other,
                storage);
    }

    public SandboxSettings withNetwork(NetworkMode mode, @Nullable String sealed) {
        return new SandboxSettings(
                persistent, vcpus, memoryMegabytes, timeoutMillis, environment, tags, mode, sealed, previews, storage);
    }

    /** What a fork starts with: its ports have names of their own, and it mounts nothing. */
    public SandboxSettings forFork() {
        Previews renamed = new Previews(List.of(), previews.needToken())
                .withPorts(previews.routes().stream().map(Previews.Route::port).toList());
        return new SandboxSettings(
                persistent,
                vcpus,
                memoryMegabytes,
                timeoutMillis,
                environment,
                tags,
                network,
                sealedPolicy,
                renamed,
                new Storage(storage.snapshotLifetimeMillis(), storage.keepLast(), List.of()));
    }

    public SandboxSettings withSize(int newVcpus, int megabytes) {
        return new SandboxSettings(
                persistent,
                newVcpus,
                megabytes,
                timeoutMillis,
                environment,
                tags,
                network,
                sealedPolicy,
                previews,
                storage);
    }
}
