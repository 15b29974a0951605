package dev.glovebox.store;

import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * The lasting record of a named worker.
 *
 * @param version the one that serves; 0 before the first deploy
 * @param sealedPolicy null for the project's default
 * @param timeout null for the usual limit
 */
public record Worker(
        String id,
        Project project,
        String name,
        int version,
        @Nullable String sealedPolicy,
        @Nullable Duration timeout,
        Instant createdAt,
        Instant updatedAt) {
    /** What its policy can take while it is held, opened and shown. The rest of it is small. */
    public long heapBytes() {
        return Sandbox.policyBytes(sealedPolicy);
    }

    /** @param buildId the run that built it, which also names its source */
    public record Version(int number, String buildId, String snapshotId, Instant createdAt) {}
}
