package dev.glovebox.store;

import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * The lasting record of a named sandbox.
 *
 * @param id names its disk and its output too; callers know only the name
 * @param hasFiles whether it has a working disk, as it does from a boot until that session is saved or discarded
 * @param currentSnapshotId what it resumes from
 */
public record Sandbox(
        String id,
        Project project,
        String name,
        Base base,
        @Nullable String currentSnapshotId,
        SandboxSettings settings,
        boolean hasFiles,
        String sessionId,
        Status status,
        Instant createdAt,
        Instant updatedAt,
        Instant statusUpdatedAt,
        Duration totalCpu,
        Duration totalDuration,
        Traffic totalTraffic) {
    public String image() {
        return base.reference();
    }

    public String directory() {
        return base.directory();
    }
}
