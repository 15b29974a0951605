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

    public Command with(Outcome finished) {
        return new Command(id, sessionId, program, arguments, directory, withStdin, timeout, startedAt, finished);
    }
}
