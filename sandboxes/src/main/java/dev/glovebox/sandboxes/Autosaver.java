package dev.glovebox.sandboxes;

import dev.glovebox.machine.MachineException;
import dev.glovebox.sandboxes.audit.AuditTrail;
import dev.glovebox.store.AutosaveTable.Autosave;
import dev.glovebox.store.Database;
import dev.glovebox.store.Lock;
import dev.glovebox.store.Project;
import dev.glovebox.store.Sandbox;
import dev.glovebox.store.Session;
import dev.glovebox.store.Snapshot;
import dev.glovebox.store.Status;
import dev.glovebox.store.StoreUnavailableException;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Sends the disks of a node's running and paused sessions to the bucket at intervals, for {@link LostNodes} to go back to.
 *
 * <p>It takes no sandbox's lock and stops no program: the guest writes out its caches, and each disk that has changed is
 * saved from a clone, as a power loss would leave it. A drive's save is its next version. A root disk's has an id of its
 * own, which becomes a snapshot only if the node is lost.
 */
final class Autosaver {
    private static final Logger LOG = LoggerFactory.getLogger(Autosaver.class);
    private static final Duration PERIOD = Duration.ofSeconds(1);
    private static final Duration SYNC_TIMEOUT = Duration.ofSeconds(30);
    /** Half of a node's uploads, so that stops find a place. */
    private static final int AT_ONCE = 4;

    private static final int AT_ONCE_PER_PROJECT = 2;
    /** A save reads the whole disk, so a large one rests for this many times as long as it took. */
    private static final int REST_FACTOR = 4;

    private final Node node;
    private final Database database;
    private final Sessions sessions;
    private final Duration interval;
    private final Semaphore places = new Semaphore(AT_ONCE, true);
    private final Map<Project, Semaphore> projectPlaces = new ConcurrentHashMap<>();
    private final Map<LiveSession, Schedule> schedules = new HashMap<>();

    Autosaver(Node node, Sessions sessions, Duration interval) {
        this.node = node;
        this.database = node.database();
        this.sessions = sessions;
        this.interval = interval;
    }

    void start() {
        node.timers().every(PERIOD, this::look);
    }

    private void look() {
        Set<LiveSession> all = Set.copyOf(sessions.all());
        schedules.keySet().retainAll(all);
        Instant now = node.clock().instant();
        for (LiveSession live : sessions.isShuttingDown() ? Set.<LiveSession>of() : all) {
            Schedule schedule = schedules.computeIfAbsent(live, Schedule::new);
            if (!schedule.due.isAfter(now)) {
                schedule.due = Instant.MAX;
                Timers.now(schedule::run);
            }
        }
    }

    /** One session's saves, of which one runs at a time. */
    private final class Schedule {
        private final LiveSession live;
        private final String id;
        /** By disk, as they were last saved. */
        private final Map<String, String> stamps = new HashMap<>();

        private volatile Instant due = node.clock().instant().plus(interval);
        private CompletableFuture<Boolean> sync = CompletableFuture.completedFuture(true);
        /** When the last save began, if the guest had no program that could have written since. */
        private @Nullable Instant idleSince;

        private Set<String> savedDisks = Set.of();
        private Duration work = Duration.ZERO;
        private boolean failing;

        Schedule(LiveSession live) {
            this.live = live;
            this.id = live.session().id();
        }

        void run() {
            work = Duration.ZERO;
            try {
                // A call would thaw a guest that the fence has frozen.
                if (node.fleet().holdsLease()) {
                    running().ifPresent(this::trySave);
                }
            } finally {
                due = node.clock().instant().plus(Collections.max(List.of(interval, work.multipliedBy(REST_FACTOR))));
            }
        }

        private Optional<Session> running() {
            return database.sessions().find(id).filter(session -> session.status() == Status.RUNNING);
        }

        private void trySave(Session session) {
            try {
                Sandbox sandbox = database.sandboxes().find(session.sandboxId()).orElse(null);
                if (sandbox != null && !sandbox.project().isAnnex()) {
                    save(sandbox, session);
                }
                failing = false;
            } catch (IOException | MachineException | StoreUnavailableException e) {
                // A session that ends takes its disks away.
                if (!failing && running().isPresent()) {
                    failing = true;
                    LOG.warn("cannot save the running session {} yet: {}", id, e.getMessage());
                    live.trail()
                            .failed(AuditTrail.Kind.LIFECYCLE, "its files cannot be saved for now: " + e.getMessage());
                }
            }
        }

        private void save(Sandbox sandbox, Session session) throws IOException, MachineException {
            Map<String, String> savedIds = new LinkedHashMap<>();
            if (sandbox.settings().persistent()) {
                savedIds.put(sandbox.id(), Snapshot.autosaveIdFor(id));
            }
            database.drives().writtenBy(id).forEach(drive -> savedIds.put(drive, drive));
            if (savedIds.isEmpty() || (savedIds.keySet().equals(savedDisks) && isStillIdle())) {
                return;
            }
            Instant began = node.clock().instant();
            boolean idle = live.agent().sleep().isDozing() && live.presence().isUnusedSince(began);
            boolean synced = sync();
            long bytes = node.machine().measureDisk(sandbox.id());
            if (!savedIds.keySet().equals(savedDisks)) {
                database.atomically(Lock.sandbox(sandbox.id()), () -> {
                    database.autosaves()
                            .begin(id, new Autosave(Objects.requireNonNullElse(session.startedAt(), began), bytes));
                    database.savedDisks().add(Snapshot.autosaveIdFor(id));
                });
            }
            for (Map.Entry<String, String> disk : savedIds.entrySet()) {
                saveIfChanged(sandbox, disk.getKey(), disk.getValue());
            }
            savedDisks = Set.copyOf(savedIds.keySet());
            idleSince = idle && synced ? began : null;
            if (synced) {
                database.autosaves().advance(id, new Autosave(began, bytes));
            }
        }

        private boolean isStillIdle() {
            return idleSince != null && live.presence().isUnusedSince(idleSince);
        }

        /** Returns whether the guest has written out all that it had. One that never answers gets no second request. */
        private boolean sync() {
            if (live.presence().isPaused()) {
                return true;
            }
            if (!sync.isDone() || !live.presence().isAwake()) {
                return false;
            }
            sync = CompletableFuture.supplyAsync(this::askToSync, Timers::now);
            return sync.copy()
                    .completeOnTimeout(false, SYNC_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS)
                    .join();
        }

        private boolean askToSync() {
            try {
                live.agent().syncUnnoticed();
                return true;
            } catch (IOException _) {
                return false;
            }
        }

        private void saveIfChanged(Sandbox sandbox, String diskId, String savedId)
                throws IOException, MachineException {
            String stamp = node.machine().flushDisk(diskId);
            if (stamp.equals(stamps.get(diskId))) {
                return;
            }
            Semaphore own =
                    projectPlaces.computeIfAbsent(sandbox.project(), _ -> new Semaphore(AT_ONCE_PER_PROJECT, true));
            own.acquireUninterruptibly();
            places.acquireUninterruptibly();
            Instant start = node.clock().instant();
            try {
                if (diskId.equals(sandbox.id())) {
                    node.disks().saveImage(sandbox.base().imageId());
                }
                node.disks().store().saveInUse(sandbox.project(), diskId, savedId, !stamps.containsKey(diskId));
                stamps.put(diskId, stamp);
            } finally {
                places.release();
                own.release();
                work = work.plus(Duration.between(start, node.clock().instant()));
            }
        }
    }
}
