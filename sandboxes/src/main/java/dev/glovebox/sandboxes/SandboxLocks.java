package dev.glovebox.sandboxes;

import dev.glovebox.store.Project;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;

/** One lock for each name in a project, which exists only while someone holds or wants it. */
public final class SandboxLocks {
    public interface Held extends AutoCloseable {
        @Override
        void close();
    }

    private record Key(Project project, String name) {}

    private record Entry(ReentrantLock lock, int users) {}

    private final Map<Key, Entry> entries = new ConcurrentHashMap<>();

    @SuppressWarnings("LockNotBeforeTry")
    public Held lock(Project project, String name) {
        Key key = new Key(project, name);
        ReentrantLock lock = entries.compute(
                        key,
                        (_, old) -> old == null
                                ? new Entry(new ReentrantLock(true), 1)
                                : new Entry(old.lock(), old.users() + 1))
                .lock();
        lock.lock();
        return () -> {
            lock.unlock();
            entries.computeIfPresent(key, (_, old) -> old.users() == 1 ? null : new Entry(lock, old.users() - 1));
        };
    }
}
