package dev.glovebox.server;

import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.MemoryBudget;
import dev.glovebox.store.Project;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;

/** One request's place among those in progress, and the memory that it holds. */
final class Permit implements AutoCloseable {
    /** A connection, a thread, their buffers, one frame of a stream, and {@link #INCLUDED_BYTES}. */
    static final int REQUEST_BYTES = 144 * 1024;

    private static final int INCLUDED_BYTES = 16 * 1024;
    private static final Duration QUEUE_TIMEOUT = Duration.ofMinutes(1);

    private final MemoryBudget.Reservation memory;
    private final MemoryBudget.Reservation body;
    private final Runnable onClose;
    private final AtomicBoolean closed = new AtomicBoolean();

    // Guarded by this.
    private long extraBytes;

    /** @throws ApiException if the project has no room for another request */
    Permit(MemoryBudget budget, Project project, MemoryBudget.Use use, Runnable onClose) {
        this.memory = budget.open(project, use);
        this.body = budget.open(project, MemoryBudget.Use.BODIES);
        this.onClose = onClose;
        memory.add(REQUEST_BYTES);
    }

    /**
     * Counts what has just been loaded. It cannot wait for room, since it would hold that memory meanwhile.
     *
     * @throws ApiException if there is none, so it must come before the request has any effect
     */
    synchronized void hold(long bytes) {
        long charge = charged(extraBytes + bytes) - charged(extraBytes);
        if (charge > 0) {
            memory.add(charge);
        }
        extraBytes += bytes;
    }

    /** The same for a request that has had its effect. A negative amount gives memory back. */
    synchronized void adjust(long bytes) {
        extraBytes += bytes;
        memory.resize(REQUEST_BYTES + charged(extraBytes));
    }

    /** Waits for room for a body that is about to be read, from the caller or from a guest. */
    void awaitRoom(long bytes) {
        body.await(bytes, QUEUE_TIMEOUT);
    }

    /** For a body that turned out smaller than it might have been. */
    void shrinkBodyTo(long bytes) {
        body.resize(bytes);
    }

    @Override
    public void close() {
        if (!closed.getAndSet(true)) {
            memory.close();
            body.close();
            onClose.run();
        }
    }

    private static long charged(long extraBytes) {
        return Math.max(0, extraBytes - INCLUDED_BYTES);
    }
}
