package dev.glovebox.store;

import java.util.Map;

/** What the owner of a sandbox can change. This is stored as JSON, so its names are part of the database's format. */
public record SandboxSettings(
        boolean persistent,
        int vcpus,
        int memoryMegabytes,
        long timeoutMillis,
        Map<String, String> environment,
        Map<String, String> tags,
        NetworkMode network) {
    public enum NetworkMode {
        ALLOW_ALL,
        DENY_ALL
    }

    public SandboxSettings withNetwork(NetworkMode mode) {
        return new SandboxSettings(persistent, vcpus, memoryMegabytes, timeoutMillis, environment, tags, mode);
    }
}
