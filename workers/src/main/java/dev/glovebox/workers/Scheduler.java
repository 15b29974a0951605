package dev.glovebox.workers;

import static java.util.Objects.requireNonNull;

import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.ErrorCode;
import dev.glovebox.sandboxes.Sandboxes;
import dev.glovebox.sandboxes.fleet.Fleet;
import dev.glovebox.store.Database;
import dev.glovebox.store.Project;
import dev.glovebox.store.StateTable;
import dev.glovebox.store.StoreUnavailableException;
import dev.glovebox.store.Worker;
import java.io.IOException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Takes a step for each state that is due, and never two at once for one state. A step records when the next is due in
 * the transaction that records its effect, so the schedule needs no recovery. It first checks that it is still due, since another node may have taken it just before. */
final class Scheduler {
    private static final Logger LOG = LoggerFactory.getLogger(Scheduler.class);
    private static final int STEPS_PER_WORKER_AND_KIND = 4;
    private static final int STEPS_PER_PROJECT = 32;
    private static final Duration TICK = Duration.ofMillis(500);
    private static final Duration AFTER_REFUSAL = Duration.ofSeconds(2);
    private static final Duration AFTER_FAILURE = Duration.ofSeconds(30);
    private static final Duration SWEEP_PERIOD = Duration.ofMinutes(5);

    interface Step {
        void take(Worker worker, String name) throws IOException, InterruptedException;
    }

    interface Work {
        void run() throws IOException, InterruptedException;
    }

    private final Database database;
    private final InstantSource clock;
    private final Sandboxes sandboxes;
    private final WorkerClaims claims;
    private final Set<StateTable.Key> active = ConcurrentHashMap.newKeySet();
    private final Map<Project, Semaphore> turns = new ConcurrentHashMap<>();
    private final Semaphore wakeUps = new Semaphore(0);
    private volatile boolean closed;

    Scheduler(Database database, Sandboxes sandboxes, InstantSource clock) {
        this.sandboxes = sandboxes;
        this.claims = new WorkerClaims(sandboxes.fleet());
        this.database = database;
        this.clock = clock;
    }

    void start(Map<StateTable.Kind, Step> steps, Work sweep) {
        Thread.ofVirtual()
                .name("worker-scheduler")
                .start(() -> repeat(() -> {
                    if (wakeUps.tryAcquire(TICK.toMillis(), TimeUnit.MILLISECONDS)) {
                        wakeUps.drainPermits();
                    }
                    if (sandboxes.placement().isCrowded()) {
                        return;
                    }
                    // Before the query, so that a step that ends during it is not repeated on the strength of an old
                    // answer.
                    Set<StateTable.Key> busy = Set.copyOf(active);
                    database.states().due(clock.instant()).stream()
                            .filter(key -> !busy.contains(key))
                            .filter(key -> hasRoom(key) && claims.enter(key.workerId()))
                            .forEach(key -> launch(key, requireNonNull(steps.get(key.kind()))));
                }));
        every(SWEEP_PERIOD, () -> {
            Optional<Fleet.Claim> turn = sandboxes.fleet().tryClaim("workers");
            try (var _ = turn.orElse(null)) {
                if (turn.isPresent()) {
                    sweep.run();
                }
            }
        });
    }

    void every(Duration period, Work chore) {
        Thread.startVirtualThread(() -> repeat(() -> {
            chore.run();
            Thread.sleep(period);
        }));
    }

    void wake() {
        wakeUps.release();
    }

    void close() {
        closed = true;
    }

    private boolean hasRoom(StateTable.Key key) {
        return active.stream()
                        .filter(other ->
                                other.kind() == key.kind() && other.workerId().equals(key.workerId()))
                        .count()
                < STEPS_PER_WORKER_AND_KIND;
    }

    private void launch(StateTable.Key key, Step step) {
        active.add(key);
        Thread.startVirtualThread(() -> {
            try {
                attempt(() -> take(key, step));
            } finally {
                claims.leave(key.workerId());
                active.remove(key);
                wake();
            }
        });
    }

    private void take(StateTable.Key key, Step step) throws IOException, InterruptedException {
        Worker worker = database.workers().find(key.workerId()).orElse(null);
        if (worker == null) {
            return;
        }
        Semaphore turn = turns.computeIfAbsent(worker.project(), _ -> new Semaphore(STEPS_PER_PROJECT, true));
        turn.acquire();
        try {
            step.take(worker, key.name());
        } catch (RuntimeException e) {
            // Its worker may have been deleted under it.
            if (database.workers().find(key.workerId()).isPresent()) {
                throw e;
            }
        } finally {
            turn.release();
        }
    }

    private void repeat(Work work) {
        while (!closed) {
            attempt(work);
        }
    }

    private void attempt(Work work) {
        try {
            work.run();
        } catch (IOException | InterruptedException | RuntimeException | StackOverflowError e) {
            boolean refused = (e instanceof ApiException refusal && refusal.code() == ErrorCode.RATE_LIMITED)
                    || StoreUnavailableException.behind(e).isPresent();
            if (!refused && !closed) {
                LOG.error("a worker's background task failed, and will be tried again", e);
            }
            LockSupport.parkNanos((refused ? AFTER_REFUSAL : AFTER_FAILURE).toNanos());
        }
    }
}
