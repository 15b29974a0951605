package dev.glovebox.store;

import org.jspecify.annotations.Nullable;

/**
 * Why a command or a session went as it did, where its exit code or status does not say.
 *
 * @param limit the limit that it met, if that is the reason
 */
public record Notice(@Nullable Limit limit, String message) {
    public enum Limit {
        MEMORY,
        PROCESSES,
        DISK,
        HOST_DISK,
        OUTPUT,
        COMMAND_TIMEOUT,
        SESSION_TIMEOUT,
        NODE_LOST
    }
}
