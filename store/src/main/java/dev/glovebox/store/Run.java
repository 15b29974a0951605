package dev.glovebox.store;

import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * One build of a worker, or one call of one of its capabilities. Its id names its sandbox and its log too.
 *
 * @param version 0 for a build
 * @param tokenId null if a schedule or a webhook caused it
 * @param ending null while it runs
 */
public record Run(
        String id,
        Project project,
        String worker,
        int version,
        Kind kind,
        String capability,
        @Nullable String tokenId,
        @Nullable String user,
        Instant startedAt,
        @Nullable Ending ending) {
    public enum Kind {
        BUILD,
        TOOL,
        SYNC,
        PREVIEW,
        AUTOMATION,
        WEBHOOK,
        VERIFY
    }

    /**
     * @param cpu null if it was not measured
     * @param errorCode null after a success
     */
    public record Ending(
            Instant at,
            @Nullable Duration cpu,
            @Nullable String errorCode,
            @Nullable String error) {}

    public Run ended(Ending how) {
        return new Run(id, project, worker, version, kind, capability, tokenId, user, startedAt, how);
    }
}
