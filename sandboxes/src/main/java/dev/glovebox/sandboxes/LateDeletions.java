package dev.glovebox.sandboxes;

import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;

/** The deletions that go on after their callers have been answered. */
final class LateDeletions {
    private static final int AT_ONCE = 16;

    private final Semaphore places = new Semaphore(AT_ONCE);
    private final Set<Semaphore> pending = ConcurrentHashMap.newKeySet();

    /** Waits if too many are under way. */
    void start(Runnable deletion) {
        places.acquireUninterruptibly();
        Semaphore done = new Semaphore(0);
        pending.add(done);
        Timers.now(() -> {
            try {
                deletion.run();
            } finally {
                pending.remove(done);
                places.release();
                done.release(Integer.MAX_VALUE);
            }
        });
    }

    /** Waits for those that are under way, and returns whether there were any. */
    boolean await() {
        List<Semaphore> present = List.copyOf(pending);
        present.forEach(Semaphore::acquireUninterruptibly);
        return !present.isEmpty();
    }
}
