package dev.glovebox.sandboxes;

import dev.glovebox.store.Command;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** How far a command has got: written by the thread that follows it, awaited by any number of readers. */
final class Progress {
    /** @param storedBytes how much of the output file holds whole frames */
    record State(long storedBytes, Command.@Nullable Outcome outcome) {}

    private State state;

    Progress(long storedBytes, Command.@Nullable Outcome outcome) {
        this.state = new State(storedBytes, outcome);
    }

    synchronized boolean isFinished() {
        return state.outcome() != null;
    }

    synchronized void stored(long bytes) {
        state = new State(bytes, state.outcome());
        notifyAll();
    }

    synchronized void finished(Command.Outcome outcome) {
        state = new State(state.storedBytes(), outcome);
        notifyAll();
    }

    /** Returns once there is output beyond the offset, the command has finished, or the time is up. */
    synchronized State await(long offset, Duration patience) throws InterruptedException {
        long deadline = System.nanoTime() + patience.toNanos();
        for (long left = patience.toNanos();
                left > 0 && state.storedBytes() <= offset && !isFinished();
                left = deadline - System.nanoTime()) {
            TimeUnit.NANOSECONDS.timedWait(this, left);
        }
        return state;
    }
}
