package dev.glovebox.store;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A command that a session ran or is running. Its environment is never stored. */
public record Command(
        String id,
        String sessionId,
        String program,
        List<String> arguments,
        String directory,
        boolean withStdin,
        @Nullable Duration timeout,
        Instant startedAt,
        @Nullable Outcome outcome) {
    public record Outcome(
            int exitCode, Instant finishedAt, @Nullable Notice notice) {}

    /** All that is kept in memory while a command runs; its arguments can be large. */
    public record Handle(
            String id, Instant startedAt, @Nullable Duration timeout) {}

    public Handle handle() {
        return new Handle(id, startedAt, timeout);
    }
}
