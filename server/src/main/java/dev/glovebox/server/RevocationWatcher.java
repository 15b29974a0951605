package dev.glovebox.server;

import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.store.StoreUnavailableException;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.slf4j.LoggerFactory;

/**
 * Ends the requests and terminals of a grant that is no longer valid, within two periods.
 *
 * <p>Tokens are revoked by other processes and on other nodes, so it polls: one thread for each grant that has something
 * open. What has been open for less than a period is left to finish, and costs no look-up.
 */
final class RevocationWatcher {
    private final Duration period;
    private final Consumer<Grant> check;

    // Guarded by this. A grant is a key for as long as its thread runs.
    private final Map<Grant, Set<Watch>> open = new HashMap<>();

    /** @param check throws an {@link ApiException} that says why a grant is no longer valid */
    RevocationWatcher(Duration period, Consumer<Grant> check) {
        this.period = period;
        this.check = check;
    }

    /** @param ending must not block; it runs once at most, and never after the watch has been closed */
    synchronized Watch watch(Grant grant, Consumer<ApiException> ending) {
        Set<Watch> watches = open.get(grant);
        if (watches == null) {
            watches = new HashSet<>();
            open.put(grant, watches);
            Thread.startVirtualThread(() -> poll(grant));
        }
        Watch watch = new Watch(watches, ending);
        watches.add(watch);
        return watch;
    }

    private void poll(Grant grant) {
        for (List<Watch> watches = watchesOrForget(grant); !watches.isEmpty(); watches = watchesOrForget(grant)) {
            try {
                Thread.sleep(period);
                if (watches.stream().anyMatch(watch -> !watch.closed)) {
                    check.accept(grant);
                }
            } catch (ApiException refusal) {
                watches.forEach(watch -> watch.end(refusal));
            } catch (InterruptedException | RuntimeException e) {
                // Work outlasts an outage of the database, and is checked again when that is over.
                if (StoreUnavailableException.behind(e).isEmpty()) {
                    LoggerFactory.getLogger(RevocationWatcher.class).warn("cannot check a token that is in use", e);
                }
            }
        }
    }

    private synchronized List<Watch> watchesOrForget(Grant grant) {
        open.remove(grant, Set.of());
        return List.copyOf(open.getOrDefault(grant, Set.of()));
    }

    final class Watch implements AutoCloseable {
        private final Set<Watch> siblings;
        private final Consumer<ApiException> ending;
        private volatile boolean closed;

        private Watch(Set<Watch> siblings, Consumer<ApiException> ending) {
            this.siblings = siblings;
            this.ending = ending;
        }

        /** Under this watch's lock, so that a connection is not cut once it has gone on to another request. */
        private synchronized void end(ApiException refusal) {
            if (!closed) {
                close();
                ending.accept(refusal);
            }
        }

        @Override
        public synchronized void close() {
            closed = true;
            synchronized (RevocationWatcher.this) {
                siblings.remove(this);
            }
        }
    }
}
