package dev.glovebox.workers;

import dev.glovebox.store.Run;
import org.jspecify.annotations.Nullable;

/**
 * How a call ended. It holds the run's slot until it is closed, which is what bounds the results that are in memory.
 *
 * @param run null if the input was refused before one began
 * @param value JSON on one line; {@code null} as text after a failure
 */
public record Outcome(
        @Nullable Run run, String value, @Nullable Failure failure, Runnable release) implements AutoCloseable {
    static Outcome refused(Failure failure) {
        return new Outcome(null, "null", failure, () -> {});
    }

    @Override
    public void close() {
        release.run();
    }
}
