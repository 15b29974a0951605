package dev.glovebox.sandboxes;

import dev.glovebox.store.Command;
import java.time.Duration;
import java.util.concurrent.TimeUnit;

/** How far a command has got: written by the thread that follows it, awaited by any number of readers. */
final class Progress {
    /** @param storedBytes how much of the output file holds whole frames */
    record State(Command command, long storedBytes) {}

    private State state;

    Progress(Command command, long storedBytes) {
        this.state = new State(command, storedBytes);
    }

    synchronized State state() {
        return state;
    }

    synchronized void stored(long bytes) {
        state = new State(state.command(), bytes);
        notifyAll();
    }

    synchronized void finished(Command.Outcome outcome) {
        state = new State(state.command().with(outcome), state.storedBytes());
        notifyAll();
    }

    /** Returns once there is output beyond the offset, the command has finished, or the time is up. */
    synchronized State await(long offset, Duration patience) throws InterruptedException {
        long deadline = System.nanoTime() + patience.toNanos();
        for (long left = patience.toNanos();
                left > 0 && state.storedBytes() <= offset && state.command().outcome() == null;
                left = deadline - System.nanoTime()) {
            TimeUnit.NANOSECONDS.timedWait(this, left);
        }
        return state;
    }
}
