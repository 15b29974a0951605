package dev.glovebox.workers;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.util.RawValue;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.ErrorCode;
import dev.glovebox.sandboxes.SandboxLocks;
import dev.glovebox.store.Lock;
import dev.glovebox.store.RowTable;
import dev.glovebox.store.Run;
import dev.glovebox.store.StateTable;
import dev.glovebox.store.Worker;
import java.io.IOException;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Runs syncs, one page a step.
 *
 * <p>A page's rows, the cursor and the counts are one transaction, and the last page's includes the sweep of a replace
 * cycle. So a crash repeats at most the one run that had not committed, and a cycle that fails never reaches its sweep.
 */
public final class Syncs {
    private static final int MAX_PAGES = 100_000;
    private static final int MAX_RATE_LIMITS = 10;
    private static final long MAX_ROWS = 2_000_000;

    public enum Health {
        INITIALIZING,
        HEALTHY,
        WARNING,
        ERROR,
        DISABLED
    }

    /**
     * @param endedAt null while it goes on
     * @param deletes those that the worker asked for, and those of the sweep
     */
    public record Cycle(
            long number,
            Instant startedAt,
            @Nullable Instant endedAt,
            long pages,
            long upserts,
            long deletes,
            @Nullable Failure error) {}

    /** @param heldUp why the server could not run its next page */
    public record Status(
            String key,
            String database,
            String mode,
            @Nullable Long intervalMs,
            String status,
            @Nullable Instant nextRunAt,
            @Nullable Instant succeededAt,
            @Nullable Cycle cycle,
            @Nullable Cycle lastCycle,
            @Nullable String heldUp) {}

    private record Pacers(Map<String, Long> lastScheduledAt) {}

    private final Platform platform;
    private final States states;
    private final Registry registry;
    private final Runs runs;
    private final SandboxLocks turns = new SandboxLocks();

    Syncs(Platform platform, Registry registry, Runs runs) {
        this.platform = platform;
        this.states = platform.states();
        this.registry = registry;
        this.runs = runs;
        registry.onChange((deployment, newlyServed) -> deployment
                .manifest()
                .all(Capability.Sync.class)
                .forEach(sync -> change(deployment, sync, state -> {
                    // The new version may be the cure.
                    state.requested |=
                            newlyServed && state.failures > 0 && !state.paused && sync.intervalMillis() != null;
                })));
    }

    public Status status(Deployment deployment, Capability.Sync sync) {
        SyncState state = load(deployment.worker(), sync);
        boolean disabled = registry.disabled(deployment.worker()).contains(sync.key());
        Health health = disabled || state.paused
                ? Health.DISABLED
                : state.failures >= 3
                        ? Health.ERROR
                        : state.failures > 0 || state.heldUp != null
                                ? Health.WARNING
                                : state.succeededAt == null ? Health.INITIALIZING : Health.HEALTHY;
        Instant due = disabled ? null : state.dueAt(sync);
        return new Status(
                sync.slug(),
                Capability.slug(sync.database()),
                sync.replaces() ? "replace" : "incremental",
                sync.intervalMillis(),
                health.name(),
                due == null ? null : Collections.max(List.of(due, platform.now())),
                state.succeededAt,
                state.cycle,
                state.last,
                state.heldUp);
    }

    /** Returns the number of a cycle that starts after this call: at once, or when the one in progress has ended. */
    public long trigger(Deployment deployment, Capability.Sync sync) {
        if (registry.disabled(deployment.worker()).contains(sync.key())) {
            throw new ApiException(ErrorCode.CONFLICT, "'" + sync.slug() + "' is disabled");
        }
        return change(deployment, sync, state -> state.requested = true).started + 1;
    }

    /** A cycle in progress halts after its current page. */
    public void setPaused(Deployment deployment, Capability.Sync sync, boolean paused) {
        change(deployment, sync, state -> {
            state.paused = paused;
            state.triggered &= !paused;
            state.requested &= !paused;
        });
    }

    /** As JSON. */
    public String cursor(Deployment deployment, Capability.Sync sync) {
        return requireNonNullElse(load(deployment.worker(), sync).cursor, "null");
    }

    /** The next cycle starts from nothing. The rows stay. */
    public void reset(Deployment deployment, Capability.Sync sync) {
        change(deployment, sync, state -> {
            if (state.cycle != null) {
                state.end(sync, Failure.of(Failure.Code.INTERRUPTED, "its state was reset"), platform.now());
            }
            state.cursor = null;
            state.failures = 0;
            state.notBefore = Instant.EPOCH;
            platform.database().rows().forgetUpstreamTimes(deployment.worker().id(), sync.database());
        });
    }

    /**
     * Runs one page, and stores nothing of it.
     *
     * @param context null for the stored state
     */
    public Outcome preview(Deployment deployment, Capability.Sync sync, @Nullable JsonNode context, Caller caller)
            throws IOException, InterruptedException {
        String cursor = context != null ? context.toString() : load(deployment.worker(), sync).cursor;
        return runs.run(
                new Runs.Call(deployment, Run.Kind.PREVIEW, sync, input(deployment, cursor), caller, null),
                Runs.QUEUE_PATIENCE,
                json -> SyncPage.read(json, deployment.manifest(), sync).json());
    }

    /** The scheduler's step. A worker's syncs take turns: they share its pacers, and a page that was fetched before another sync deleted one of its rows must not bring that back. */
    void step(Worker worker, String key) throws IOException, InterruptedException {
        try (var _ = turns.lock(worker.project(), worker.id())) {
            Optional<Page> page = platform.database().inTransaction(Lock.worker(worker.id()), () -> begin(worker, key));
            if (page.isPresent()) {
                page.get().run();
            }
        }
    }

    private Optional<Page> begin(Worker worker, String key) {
        Deployment deployment = registry.serving(worker.id()).orElse(null);
        Capability.Sync sync = deployment == null
                ? null
                : registry.active(deployment, Capability.Sync.class, key).orElse(null);
        if (deployment == null || sync == null) {
            states.setDue(States.key(worker, StateTable.Kind.SYNC, key), null);
            return Optional.empty();
        }
        Instant due = load(worker, sync).dueAt(sync);
        boolean isDue = due != null && !due.isAfter(platform.now());
        SyncState state = change(deployment, sync, next -> {
            // A sweep is safe only after one version has listed everything.
            if (isDue
                    && (next.cycle == null
                            || (sync.replaces()
                                    && next.version != deployment.version().number()))) {
                next.triggered = next.requested || (next.cycle != null && next.triggered);
                next.requested = false;
                next.cycle = new Cycle(++next.started, platform.now(), null, 0, 0, 0, null);
                next.version = deployment.version().number();
                next.firstRevision = platform.database().workers().nextRevision(worker.id());
                next.cursor = sync.replaces() ? null : next.cursor;
            }
        });
        return isDue
                ? Optional.of(new Page(deployment, sync, requireNonNull(state.cycle), state.cursor))
                : Optional.empty();
    }

    private JsonNode input(Deployment deployment, @Nullable String cursor) {
        Map<String, Long> last = states.find(pacersKey(deployment), Pacers.class)
                .map(Pacers::lastScheduledAt)
                .orElse(Map.of());
        ObjectNode input = Json.object();
        if (cursor != null) {
            input.putRawValue("state", new RawValue(cursor));
        }
        deployment
                .manifest()
                .pacers()
                .forEach(pacer -> input.withObjectProperty("pacers")
                        .putObject(pacer.key())
                        .put("lastScheduledAtMs", last.getOrDefault(pacer.key(), 0L))
                        .put("allowedRequests", pacer.allowedRequests())
                        .put("intervalMs", pacer.intervalMs()));
        return input;
    }

    private SyncState load(Worker worker, Capability.Sync sync) {
        return states.find(States.key(worker, StateTable.Kind.SYNC, sync.key()), SyncState.class)
                .orElseGet(SyncState::new);
    }

    /** The next step is timed by the version that serves now, which may not be the given one. */
    private SyncState change(Deployment deployment, Capability.Sync sync, Consumer<SyncState> change) {
        return platform.database().inTransaction(Lock.worker(deployment.worker().id()), () -> {
            SyncState state = load(deployment.worker(), sync);
            change.accept(state);
            Capability.Sync current = registry.serving(deployment.worker().id())
                    .flatMap(now -> now.manifest().find(Capability.Sync.class, sync.key()))
                    .orElse(sync);
            states.put(States.key(deployment.worker(), StateTable.Kind.SYNC, sync.key()), state, state.dueAt(current));
            return state;
        });
    }

    private static StateTable.Key pacersKey(Deployment deployment) {
        return States.key(deployment.worker(), StateTable.Kind.PACERS, "");
    }

    /** One run, and what follows from it. Nothing does if its cycle was reset meanwhile. */
    private final class Page {
        private final Deployment deployment;
        private final Capability.Sync sync;
        private final Cycle cycle;
        private final @Nullable String cursor;

        Page(Deployment deployment, Capability.Sync sync, Cycle cycle, @Nullable String cursor) {
            this.deployment = deployment;
            this.sync = sync;
            this.cycle = cycle;
            this.cursor = cursor;
        }

        void run() throws IOException, InterruptedException {
            Runs.Call call =
                    new Runs.Call(deployment, Run.Kind.SYNC, sync, input(deployment, cursor), Caller.SERVER, null);
            try (Outcome outcome = runs.run(call, Runs.QUEUE_PATIENCE, json -> {
                SyncPage page = SyncPage.read(json, deployment.manifest(), sync);
                whileCurrent(state -> commit(state, page));
                return "null";
            })) {
                Failure failure = outcome.failure();
                if (failure != null) {
                    whileCurrent(state -> fail(state, failure));
                }
            }
        }

        private void whileCurrent(Consumer<SyncState> change) {
            platform.database().atomically(Lock.worker(deployment.worker().id()), () -> {
                if (platform.database().workers().find(deployment.worker().id()).isPresent()
                        && cycle.equals(load(deployment.worker(), sync).cycle)) {
                    change(deployment, sync, change);
                }
            });
        }

        private void commit(SyncState state, SyncPage page) {
            String workerId = deployment.worker().id();
            RowTable rows = platform.database().rows();
            if (page.hasMore() && cycle.pages() + 1 >= MAX_PAGES) {
                throw new IllegalArgumentException("a cycle may have at most " + MAX_PAGES + " pages");
            }
            rows.apply(workerId, page.changes(), platform.database().workers().nextRevision(workerId), platform.now());
            long swept =
                    !page.hasMore() && sync.replaces() ? rows.sweep(workerId, sync.database(), state.firstRevision) : 0;
            Stream.concat(Stream.of(sync.database()), page.changes().stream().map(RowTable.Change::database))
                    .distinct()
                    .forEach(database -> {
                        if (page.deletes() < page.changes().size() && rows.count(workerId, database) > MAX_ROWS) {
                            throw new IllegalArgumentException("a database may have at most " + MAX_ROWS + " rows");
                        }
                        states.setDue(
                                States.key(deployment.worker(), StateTable.Kind.MIRROR, database), platform.now());
                    });
            notePacers(page.pacers());
            state.cursor = page.state();
            state.release();
            state.rateLimits = 0;
            state.cycle = new Cycle(
                    cycle.number(),
                    cycle.startedAt(),
                    null,
                    cycle.pages() + 1,
                    cycle.upserts() + page.changes().size() - page.deletes(),
                    cycle.deletes() + page.deletes() + swept,
                    null);
            if (!page.hasMore()) {
                state.end(sync, null, platform.now());
            }
        }

        private void fail(SyncState state, Failure failure) {
            Instant now = platform.now();
            notePacers(Map.of());
            if (failure.isOurs()) {
                state.holdUp(failure, now);
                return;
            }
            state.release();
            if (failure.code() == Failure.Code.RATE_LIMITED) {
                state.notBefore = now.plusSeconds(
                        Math.max(requireNonNullElse(failure.retryAfterSeconds(), 0L), 1L << state.rateLimits));
                if (++state.rateLimits < MAX_RATE_LIMITS) {
                    return;
                }
            }
            state.end(sync, failure, now);
        }

        /** A pacer that the run did not report on is taken to have been used just now. */
        private void notePacers(Map<String, Long> reported) {
            long now = platform.now().toEpochMilli();
            if (!deployment.manifest().pacers().isEmpty()) {
                states.put(
                        pacersKey(deployment),
                        new Pacers(deployment.manifest().pacers().stream()
                                .collect(Collectors.toMap(
                                        Manifest.Pacer::key,
                                        pacer -> Math.min(now, reported.getOrDefault(pacer.key(), now))))),
                        null);
            }
        }
    }
}
