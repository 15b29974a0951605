package dev.glovebox.store;

import java.time.Duration;
import java.time.Instant;

/**
 * The lasting record of a named sandbox.
 *
 * @param id names its disk and its output too; callers know only the name
 * @param hasFiles whether there is a disk to resume from
 */
public record Sandbox(
        String id,
        Project project,
        String name,
        String image,
        String imageId,
        String directory,
        SandboxSettings settings,
        boolean hasFiles,
        String sessionId,
        Status status,
        Instant createdAt,
        Instant updatedAt,
        Instant statusUpdatedAt,
        Duration totalCpu,
        Duration totalDuration) {}
