package dev.glovebox.sandboxes;

import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;

/** The deletions that go on after their callers have been answered. */
final class LateDeletions {
    private static final int AT_ONCE = 16;

    private final Semaphore places = new Semaphore(AT_ONCE);
    private final Map<Object, CompletableFuture<Boolean>> pending = new ConcurrentHashMap<>();

    /** Waits if too many are under way. */
    void start(Runnable deletion) {
        places.acquireUninterruptibly();
        CompletableFuture<Boolean> done = new CompletableFuture<>();
        pending.put(deletion, done);
        Timers.now(() -> {
            try {
                deletion.run();
            } finally {
                pending.remove(deletion);
                places.release();
                done.complete(true);
            }
        });
    }

    /** Waits for those that are under way, and returns whether there were any. */
    boolean await() {
        List<CompletableFuture<Boolean>> present = List.copyOf(pending.values());
        present.forEach(CompletableFuture::join);
        return !present.isEmpty();
    }
}
