package dev.glovebox.workers;

import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.ErrorCode;
import dev.glovebox.store.Project;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/**
 * Shares out each project's runs. A worker may start one only while it has fewer than are free, so one alone gets half
 * of them, two together three quarters, and there is room for a worker that has none.
 */
final class RunSlots {
    private static final int MAX_WAITING = 256;

    interface Slot extends AutoCloseable {
        @Override
        void close();
    }

    private static final class Share {
        final Deque<Thread> waiting = new ArrayDeque<>();
        int running;
    }

    private final int limit;
    // Guarded by this.
    private final Map<Project, Integer> running = new HashMap<>();
    private final Map<String, Share> shares = new HashMap<>();

    RunSlots(int limit) {
        this.limit = limit;
    }

    /** A worker's runs start in the order in which they asked. */
    synchronized Slot take(Project project, String workerId, Duration patience) throws InterruptedException {
        Share share = shares.computeIfAbsent(workerId, _ -> new Share());
        long deadline = System.nanoTime() + (share.waiting.size() < MAX_WAITING ? patience.toNanos() : 0);
        Thread self = Thread.currentThread();
        share.waiting.add(self);
        try {
            while (!self.equals(share.waiting.peek()) || share.running >= limit - running.getOrDefault(project, 0)) {
                if (deadline - System.nanoTime() <= 0) {
                    throw new ApiException(
                            ErrorCode.RATE_LIMITED,
                            "this worker has %d runs going, which is its share of the project's %d; try again shortly"
                                    .formatted(share.running, limit));
                }
                TimeUnit.NANOSECONDS.timedWait(this, deadline - System.nanoTime());
            }
            count(project, workerId, share, 1);
            return () -> count(project, workerId, share, -1);
        } finally {
            share.waiting.remove(self);
            count(project, workerId, share, 0);
        }
    }

    private synchronized void count(Project project, String workerId, Share share, int change) {
        share.running += change;
        running.merge(project, change, Integer::sum);
        if (share.running == 0 && share.waiting.isEmpty()) {
            shares.remove(workerId);
        }
        notifyAll();
    }
}
