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

    /** What its policy and its image's variables can take while it is held, opened and shown. The rest of it is small. */
    public long heapBytes() {
        Profile profile = base.profile();
        return policyBytes(settings.sealedPolicy()) + (profile == null ? 0 : profile.heapBytes());
    }

    static long policyBytes(@Nullable String sealed) {
        return sealed == null ? 0 : 4L * sealed.length();
    }

    public String directory() {
        return base.directory();
    }
}
