package dev.glovebox.sandboxes.agent;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.SocketTimeoutException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Lets a guest start a few processes at a time. Hundreds at once would all be slow, and would all time out.
 *
 * <p>A call's timeouts start with its turn, and its wait has none. But when a turn times out and the guest has answered
 * nothing since, those that waited behind it fail too, and do not each find out for themselves.
 */
final class CallQueue {
    static final int AT_ONCE = 8;

    private final Semaphore free = new Semaphore(AT_ONCE, true);
    private final AtomicLong timeouts = new AtomicLong();
    private volatile boolean silent;

    /** Only the first of its methods to be called counts. */
    final class Turn {
        private final AtomicBoolean over = new AtomicBoolean();

        void answered() {
            if (!over.get()) {
                silent = false;
                end();
            }
        }

        void failed(IOException cause) {
            if (!over.get() && cause instanceof SocketTimeoutException) {
                timeouts.incrementAndGet();
                silent = true;
            }
            end();
        }

        void end() {
            if (!over.getAndSet(true)) {
                free.release();
            }
        }
    }

    Turn await() throws IOException {
        long before = timeouts.get();
        try {
            free.acquire();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException();
        }
        if (silent && timeouts.get() != before) {
            free.release();
            throw new IOException("the calls ahead of this one timed out");
        }
        return new Turn();
    }
}
