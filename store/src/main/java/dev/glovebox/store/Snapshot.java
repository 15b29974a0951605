package dev.glovebox.store;

import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * The files of a session as it ended. Its id names its disk too.
 *
 * @param lifetime counted from its last use; zero for ever, and null for as long as it is its sandbox's current one
 */
public record Snapshot(
        String id,
        Project project,
        String sandboxId,
        String sessionId,
        @Nullable String parentId,
        Base base,
        boolean manual,
        boolean deleted,
        long bytes,
        @Nullable Duration lifetime,
        Instant createdAt,
        Instant updatedAt,
        Instant lastUsedAt) {
    /** A session has one at most, so a save that is repeated after a crash finds its own work. */
    public static String idFor(String sessionId) {
        return "snap" + sessionId.substring(sessionId.indexOf('_'));
    }

    /** That of the files that a node saves while the session runs. They become a snapshot if the node is lost. */
    public static String autosaveIdFor(String sessionId) {
        return idFor(sessionId) + "a";
    }

    public @Nullable Instant expiresAt() {
        return lifetime == null || lifetime.isZero() ? null : lastUsedAt.plus(lifetime);
    }
}
