package dev.glovebox.store;

import static java.util.Objects.requireNonNullElse;

import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * One boot of a sandbox.
 *
 * @param rolledBack whether the next session is to start from another snapshot than this one's
 * @param paused as its node last recorded it, which only a fleet's do
 */
public record Session(
        String id,
        String sandboxId,
        @Nullable String sourceSnapshotId,
        boolean rolledBack,
        Status status,
        int vcpus,
        int memoryMegabytes,
        Duration timeout,
        Secret agentKey,
        Instant createdAt,
        Instant updatedAt,
        @Nullable Instant startedAt,
        @Nullable Instant stopRequestedAt,
        @Nullable Instant stoppedAt,
        @Nullable StopReason stopReason,
        @Nullable Notice notice,
        @Nullable Duration cpu,
        Traffic traffic,
        String node,
        boolean paused) {
    public Instant deadline() {
        return requireNonNullElse(startedAt, createdAt).plus(timeout);
    }
}
