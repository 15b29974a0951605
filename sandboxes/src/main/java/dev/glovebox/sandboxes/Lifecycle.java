package dev.glovebox.sandboxes;

import static java.util.Objects.requireNonNullElse;

import dev.glovebox.machine.GuestStatus;
import dev.glovebox.machine.MachineException;
import dev.glovebox.sandboxes.agent.Agent;
import dev.glovebox.sandboxes.audit.AuditTrail;
import dev.glovebox.store.Base;
import dev.glovebox.store.Database;
import dev.glovebox.store.Ids;
import dev.glovebox.store.Lock;
import dev.glovebox.store.Notice;
import dev.glovebox.store.Outages;
import dev.glovebox.store.Project;
import dev.glovebox.store.Sandbox;
import dev.glovebox.store.Secret;
import dev.glovebox.store.Session;
import dev.glovebox.store.Status;
import dev.glovebox.store.StopReason;
import dev.glovebox.store.StoreUnavailableException;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Boots and stops sessions.
 *
 * <p>A session goes {@code PENDING → RUNNING → STOPPING → STOPPED}, or ends as {@code FAILED} if its guest died or was
 * killed for a limit. One that never ran is removed, with its sandbox if that is new too.
 *
 * <p>Every change of state holds the sandbox's lock from start to finish. That is why concurrent resumes give one
 * session, and why a resume waits out a stop. Commands and file transfers take no lock: they find the {@link
 * LiveSession}, which refuses them once a stop has begun, and the stop cuts their links.
 *
 * <p>A running session may also be paused, which only the helper records. {@link Presence} makes calls wait while its
 * guest is captured, and wakes it for them, under the same lock.
 *
 * <p>Each state is in the database before the work that it announces, and every step can be repeated. So after a crash
 * {@link Recovery} needs no list of guests or disks: it adopts the sessions that still run and finishes the rest.
 *
 * <p>In a fleet the lock excludes other nodes too. Only its own node changes a session that has not ended, unless that
 * node is lost: see {@link LostNodes}.
 */
final class Lifecycle {
    static final Duration BOOT_DEADLINE = Duration.ofMinutes(2);
    static final Notice SHUT_DOWN = new Notice(null, "the server was shut down");

    private static final Logger LOG = LoggerFactory.getLogger(Lifecycle.class);

    private final Node node;
    private final Database database;

    private final Sessions sessions;
    private final Snapshots snapshots;
    private final Boot boot;
    private final Meter meter;
    private final Pauses pauses;
    private final Quotas quotas;
    private final SandboxLocks locks;
    private final Custody custody;
    private final Endings endings;

    /** The sessions whose endings wait for a store. */
    private final Set<String> delayed = ConcurrentHashMap.newKeySet();

    private final Deletions deletions;

    Lifecycle(
            Node node,
            Sessions sessions,
            Snapshots snapshots,
            Boot boot,
            Pauses pauses,
            Meter meter,
            Quotas quotas,
            Drives drives,
            Custody custody,
            DiskShares shares) {
        this.custody = custody;
        this.locks = new SandboxLocks(node.fleet(), "sandbox");
        this.endings = new Endings(node, sessions, snapshots, drives, meter, custody, shares);
        this.meter = meter;
        this.pauses = pauses;
        this.quotas = quotas;
        this.node = node;
        this.database = node.database();

        this.sessions = sessions;
        this.snapshots = snapshots;
        this.boot = boot;
        this.deletions = new Deletions(node, sessions, meter, locks, drives, custody);
        node.machine().onExit(this::noteExit);
    }

    SandboxLocks.Held lock(Project project, String name) {
        return locks.lock(project, name);
    }

    /**
     * The same, for a sandbox that this node may change.
     *
     * @throws Elsewhere if another node runs it
     */
    SandboxLocks.Held lockHere(Project project, String name) {
        // Also first, because that node may hold the lock for long.
        requireHere(project, name);
        SandboxLocks.Held held = lock(project, name);
        try {
            requireHere(project, name);
            return held;
        } catch (RuntimeException e) {
            held.close();
            throw e;
        }
    }

    void requireHere(Project project, String name) {
        if (!node.fleet().isAlone()) {
            database.sandboxes()
                    .find(project, name)
                    .flatMap(sandbox -> database.sessions().unfinishedOf(sandbox.id()))
                    .map(Session::node)
                    .ifPresent(node.fleet()::requireNode);
        }
    }

    Endings endings() {
        return endings;
    }

    Custody custody() {
        return custody;
    }

    Optional<LiveSession> live(String sessionId) {
        return sessions.find(sessionId);
    }

    Deletions deletions() {
        return deletions;
    }

    /** The caller holds the lock. A sandbox that is pending is a new one, which this stores. */
    void boot(Sandbox sandbox, Origin origin, @Nullable Source source) {
        Instant now = node.clock().instant();
        String id = sandbox.status() == Status.PENDING ? sandbox.sessionId() : Ids.next("sbx", now);
        try {
            start(sandbox, origin, source, id, now);
        } catch (RuntimeException e) {
            Outages.repairAfter(e, () -> abandon(sandbox.id(), id));
            throw e;
        }
    }

    /** For a session whose caller was told that it failed to start. */
    private void abandon(String sandboxId, String sessionId) {
        // Waits for a commit whose answer was lost.
        database.atomically(Lock.sandbox(sandboxId), () -> {});
        whileUnfinished(sessionId, (sandbox, session) -> {
            if (session.status() == Status.PENDING) {
                discard(sandbox, sessionId);
            } else {
                endings.end(
                        sandbox,
                        session,
                        StopReason.ERROR,
                        new Notice(null, "the database was unavailable as it started"),
                        null);
            }
        });
    }

    private void start(Sandbox sandbox, Origin origin, @Nullable Source source, String id, Instant now) {
        boolean isNew = sandbox.status() == Status.PENDING;
        Spare spare = origin.spare();
        // Whoever took a spare has asked already.
        if (spare == null) {
            quotas.admitStorage(sandbox.project(), !isNew);
        }
        if (!isNew) {
            custody.take(sandbox.id());
        }
        database.atomically(Lock.project(sandbox.project()), () -> {
            quotas.admit(sandbox.project(), sandbox.settings());
            if (spare != null) {
                database.spares().delete(id);
            }
            if (isNew) {
                database.sandboxes().insert(sandbox);
                if (!node.fleet().isAlone()) {
                    database.sandboxes().setCustodian(sandbox.id(), node.name());
                }
            } else if (database.sessions().unfinishedOf(sandbox.id()).isPresent()) {
                throw new ApiException(
                        ErrorCode.STORE_UNAVAILABLE,
                        "an earlier start of sandbox '" + sandbox.name()
                                + "' is still being cleared away; try again shortly");
            }
            database.sessions()
                    .insert(
                            id,
                            sandbox,
                            origin.snapshotId(),
                            node.name(),
                            spare != null ? spare.agentKey() : new Secret(Ids.randomHex(Agent.KEY_BYTES)),
                            now);
        });
        boolean booted = false;
        try {
            LiveSession live = register(database.sessions().find(id).orElseThrow(), origin.base());
            // After registering, so that a shutdown either sees this session or is seen by it.
            if (sessions.isShuttingDown()) {
                throw new ApiException(ErrorCode.SHUTTING_DOWN, "the server is shutting down");
            }
            live.trail()
                    .allowed(
                            AuditTrail.Kind.LIFECYCLE,
                            "%s session %s on %s%s"
                                    .formatted(
                                            isNew ? "created with" : "resumed as",
                                            id,
                                            requireNonNullElse(origin.snapshotId(), sandbox.image()),
                                            spare == null ? "" : ", from the pool"));
            Boot.Done done = boot.run(sandbox, live, origin, source);
            booted = true;
            Instant started = node.clock().instant();
            database.atomically(Lock.sandbox(sandbox.id()), () -> {
                database.sessions().markRunning(id, done.sealedAuthority(), started);
                database.usage().begin(sandbox, id, done.cpuMillis(), started);
                database.sandboxes().setBase(sandbox.id(), origin.base());
                database.sandboxes().setStatus(sandbox.id(), id, Status.RUNNING, true, started);
            });
            sessions.reconfigure(sandbox, live);
            scheduleTimeout(id);
            if (spare != null) {
                Timers.now(() -> noteEarlierExit(id));
            }
        } catch (MachineException | IOException e) {
            String console = discard(sandbox, id);
            MachineException.Kind kind =
                    e instanceof MachineException refusal ? refusal.kind() : MachineException.Kind.FAILED;
            if (kind == MachineException.Kind.NO_DISK
                    && origin.snapshotId() != null
                    && snapshots.get(sandbox.project(), origin.snapshotId()).deleted()) {
                throw Snapshots.gone(origin.snapshotId());
            }
            throw new ApiException(
                    kind == MachineException.Kind.HOST_FULL ? ErrorCode.HOST_FULL : ErrorCode.SANDBOX_START_FAILED,
                    "cannot start sandbox '%s': %s\n%s"
                            .formatted(sandbox.name(), e.getMessage(), console)
                            .strip(),
                    e);
        } catch (RuntimeException e) {
            if (booted && !isNew) {
                // The sandbox's record may name this session by now.
                abandon(sandbox.id(), id);
            } else {
                discard(sandbox, id);
            }
            throw e;
        }
    }

    void scheduleTimeout(String sessionId) {
        Instant deadline = database.sessions().find(sessionId).orElseThrow().deadline();
        Runnable expire = () -> seeThrough(sessionId, (sandbox, session) -> {
            // An extension may have got the lock first.
            if (session.deadline().equals(deadline)) {
                endings.end(sandbox, session, StopReason.TIMEOUT, Limits.sessionTimedOut(session.timeout()), null);
            }
        });
        live(sessionId).ifPresent(live -> live.setTimeout(deadline, expire));
    }

    /** Does nothing to a session that has ended. */
    void stop(String sessionId, StopReason reason, @Nullable Notice notice) {
        seeThrough(sessionId, (sandbox, session) -> endings.end(sandbox, session, reason, notice, null));
    }

    /** @param lifetime null for the sandbox's */
    void stopWithSnapshot(String sessionId, @Nullable Duration lifetime) {
        seeThrough(sessionId, (sandbox, session) -> endings.end(sandbox, session, StopReason.SNAPSHOT, null, lifetime));
    }

    private void noteExit(String sessionId) {
        live(sessionId).ifPresent(session -> {
            session.agent().close();
            Timers.now(() -> stop(sessionId, StopReason.EXITED, null));
        });
    }

    /** A spare may have died while neither the pool nor a session had it. */
    private void noteEarlierExit(String sessionId) {
        try {
            if (node.machine().inspect(sessionId) == GuestStatus.ENDED) {
                noteExit(sessionId);
            }
        } catch (MachineException e) {
            LOG.warn("cannot check session {}", sessionId, e);
        }
    }

    /** Does nothing unless the session is paused. */
    void wake(String sessionId) {
        whileRunning(sessionId, (sandbox, live) -> {
            if (sessions.isShuttingDown()) {
                throw new ApiException(ErrorCode.SHUTTING_DOWN, "the server is shutting down");
            }
            pauses.wake(sandbox, live);
        });
    }

    /** Takes the lock. If the action finds that the guest cannot go on, the session is ended with its files kept. */
    void whileRunning(String sessionId, BiConsumer<Sandbox, LiveSession> action) {
        whileUnfinished(sessionId, (sandbox, session) -> {
            LiveSession live = live(sessionId)
                    .filter(_ -> session.status() == Status.RUNNING)
                    .orElseThrow(LiveSession::stoppingError);
            try {
                action.accept(sandbox, live);
            } catch (Pauses.Stuck e) {
                stop(sessionId, StopReason.ERROR, new Notice(null, e.explanation()));
                throw new ApiException(
                        ErrorCode.SANDBOX_STOPPED,
                        "sandbox '%s' was stopped: %s".formatted(sandbox.name(), e.explanation()),
                        e);
            }
        });
    }

    /** A paused session needs no server, and is left for the next, unless this is a node, which may never come back. */
    void shutDown() {
        Timers.inParallel(
                sessions.refuseNew().stream()
                        .filter(id -> !node.fleet().isAlone() || !sessions.isPaused(id))
                        .toList(),
                id -> stop(id, StopReason.REQUESTED, SHUT_DOWN));
        deletions.await();
        while (!node.fleet().isAlone() && !delayed.isEmpty()) {
            LockSupport.parkNanos(Duration.ofMillis(100).toNanos());
        }
    }

    /** Ends every session of this node that is left, for whatever reason, or throws. */
    void endAll(Notice notice) {
        deletions.finishAbandoned();
        for (Session found : database.sessions().unfinished(node.name())) {
            whileUnfinished(found.id(), (sandbox, session) -> {
                if (session.status() == Status.PENDING) {
                    discard(sandbox, session.id());
                } else {
                    endings.end(sandbox, session, StopReason.REQUESTED, notice, null);
                }
            });
        }
    }

    LiveSession register(Session session, Base base) throws MachineException {
        return sessions.register(
                session, base, notice -> stop(session.id(), StopReason.ERROR, notice), () -> wake(session.id()));
    }

    /** Removes a session that never ran. Returns the end of its console. */
    String discard(Sandbox sandbox, String sessionId) {
        try {
            live(sessionId).ifPresent(live -> {
                sessions.beginStop(live, null);
                live.end(null);
            });
            meter.read(List.of(sessionId));
            String console = node.machine().stop(sessionId).console();
            if (sandbox.status() == Status.PENDING) {
                deletions.delete(sandbox);
                return console;
            }
            if (!sandbox.hasFiles()) {
                node.machine().deleteDisk(sandbox.id());
            }
            database.sessions().delete(sessionId);
            sessions.remove(sessionId);
            custody.handOverIfPossible(sandbox.id());
            return console;
        } catch (MachineException e) {
            throw new ApiException(
                    ErrorCode.INTERNAL_ERROR,
                    "cannot clear away sandbox '%s': %s".formatted(sandbox.name(), e.getMessage()),
                    e);
        } finally {
            sessions.remove(sessionId);
        }
    }

    /** For an ending, which an outage of a store must only put off. */
    void seeThrough(String sessionId, BiConsumer<Sandbox, Session> ending) {
        try {
            whileUnfinished(sessionId, ending);
        } catch (RuntimeException e) {
            if (StoreUnavailableException.behind(e).isPresent() && delayed.add(sessionId)) {
                Timers.now(() -> {
                    try {
                        Outages.outlast(() -> {
                            whileUnfinished(sessionId, ending);
                            // The attempt that failed may have committed.
                            if (database.sessions()
                                    .find(sessionId)
                                    .filter(session -> session.stoppedAt() == null)
                                    .isEmpty()) {
                                sessions.remove(sessionId);
                            }
                        });
                    } finally {
                        delayed.remove(sessionId);
                    }
                });
            }
            throw e;
        }
    }

    /** Takes the lock, and gives the action the records as they are then. */
    void whileUnfinished(String sessionId, BiConsumer<Sandbox, Session> action) {
        Optional<Session> found = database.sessions().find(sessionId).filter(session -> session.stoppedAt() == null);
        found.map(Session::node).ifPresent(node.fleet()::requireNode);
        found.flatMap(session -> database.sandboxes().find(session.sandboxId())).ifPresent(before -> {
            try (var _ = lock(before.project(), before.name())) {
                database.sessions()
                        .find(sessionId)
                        .filter(session -> session.stoppedAt() == null)
                        .ifPresent(session -> action.accept(
                                database.sandboxes().find(session.sandboxId()).orElseThrow(), session));
            }
        });
    }
}
