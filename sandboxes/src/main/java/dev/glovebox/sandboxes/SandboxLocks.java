package dev.glovebox.sandboxes;

import dev.glovebox.sandboxes.fleet.Fleet;
import dev.glovebox.store.Project;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** One lock for each name in a project, which exists only while someone holds or wants it. */
public final class SandboxLocks {
    public interface Held extends AutoCloseable {
        @Override
        void close();
    }

    private record Key(Project project, String name) {}

    private record Entry(ReentrantLock lock, int users) {}

    private final Map<Key, Entry> entries = new ConcurrentHashMap<>();

    private final @Nullable Fleet fleet;
    private final String kind;

    /** These exclude only this server's threads. */
    public SandboxLocks() {
        this.fleet = null;
        this.kind = "";
    }

    /** These exclude other nodes too, and must not be taken in a transaction. */
    public SandboxLocks(Fleet fleet, String kind) {
        this.fleet = fleet.isAlone() ? null : fleet;
        this.kind = kind;
    }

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
        Held local = () -> {
            lock.unlock();
            entries.computeIfPresent(key, (_, old) -> old.users() == 1 ? null : new Entry(lock, old.users() - 1));
        };
        if (fleet == null || lock.getHoldCount() > 1) {
            return local;
        }
        try {
            Fleet.Claim claim = fleet.claim(String.join(" ", kind, project.team(), project.name(), name));
            return () -> {
                try (local) {
                    claim.close();
                }
            };
        } catch (RuntimeException e) {
            local.close();
            throw e;
        }
    }
}
