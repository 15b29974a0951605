package dev.glovebox.store;

import static java.util.Objects.requireNonNullElse;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What the owner of a sandbox can change. This is stored as JSON, so its names are part of the database's format.
 *
 * @param sealedPolicy present if the mode is custom
 */
public record SandboxSettings(
        boolean persistent,
        int vcpus,
        int memoryMegabytes,
        long timeoutMillis,
        Map<String, String> environment,
        Map<String, String> tags,
        NetworkMode network,
        @Nullable String sealedPolicy,
        Previews previews) {
    public enum NetworkMode {
        ALLOW_ALL,
        DENY_ALL,
        CUSTOM
    }

    public SandboxSettings {
        // The first format has none.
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
        this(persistent, vcpus, memoryMegabytes, timeoutMillis, environment, tags, network, null, Previews.NONE);
    }

    public SandboxSettings withNetwork(NetworkMode mode, @Nullable String sealed) {
        return new SandboxSettings(
                persistent, vcpus, memoryMegabytes, timeoutMillis, environment, tags, mode, sealed, previews);
    }
}
