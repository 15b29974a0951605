package dev.glovebox.sandboxes;

import static java.util.Objects.requireNonNullElse;

import dev.glovebox.machine.GuestEnding;
import dev.glovebox.machine.GuestStatus;
import dev.glovebox.machine.MachineException;
import dev.glovebox.sandboxes.agent.Agent;
import dev.glovebox.sandboxes.audit.AuditTrail;
import dev.glovebox.store.Base;
import dev.glovebox.store.Command;
import dev.glovebox.store.Database;
import dev.glovebox.store.Ids;
import dev.glovebox.store.Lock;
import dev.glovebox.store.Notice;
import dev.glovebox.store.Outages;
import dev.glovebox.store.Project;
import dev.glovebox.store.Sandbox;
import dev.glovebox.store.Secret;
import dev.glovebox.store.Session;
import dev.glovebox.store.Snapshot;
import dev.glovebox.store.Status;
import dev.glovebox.store.StopReason;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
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
 */
final class Lifecycle {
    static final Duration BOOT_DEADLINE = Duration.ofMinutes(2);

    private static final Logger LOG = LoggerFactory.getLogger(Lifecycle.class);

    private final Node node;
    private final Database database;

    private final Sessions sessions;
    private final Snapshots snapshots;
    private final Boot boot;
    private final Meter meter;
    private final Pauses pauses;
    private final Quotas quotas;
    private final SandboxLocks locks = new SandboxLocks();
    private final Deletions deletions;

    Lifecycle(Node node, Sessions sessions, Snapshots snapshots, Boot boot, Pauses pauses, Meter meter, Quotas quotas) {
        this.meter = meter;
        this.pauses = pauses;
        this.quotas = quotas;
        this.node = node;
        this.database = node.database();

        this.sessions = sessions;
        this.snapshots = snapshots;
        this.boot = boot;
        this.deletions = new Deletions(node, sessions, meter, locks);
        node.machine().onExit(this::noteExit);
    }

    SandboxLocks.Held lock(Project project, String name) {
        return locks.lock(project, name);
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
            Outages.repairAfter(e, () -> whileUnfinished(id, this::abandon));
            throw e;
        }
    }

    /** For a session whose caller was told that it failed to start. */
    private void abandon(Sandbox sandbox, Session session) {
        if (session.status() == Status.PENDING) {
            discard(sandbox, session.id());
        } else {
            end(
                    sandbox,
                    session,
                    StopReason.ERROR,
                    new Notice(null, "the database was unavailable as it started"),
                    null);
        }
    }

    private void start(Sandbox sandbox, Origin origin, @Nullable Source source, String id, Instant now) {
        boolean isNew = sandbox.status() == Status.PENDING;
        Spare spare = origin.spare();
        database.atomically(Lock.project(sandbox.project()), () -> {
            quotas.admit(sandbox.project(), sandbox.settings());
            if (spare != null) {
                database.spares().delete(id);
            }
            if (isNew) {
                database.sandboxes().insert(sandbox);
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
            discard(sandbox, id);
            throw e;
        }
    }

    void scheduleTimeout(String sessionId) {
        Instant deadline = database.sessions().find(sessionId).orElseThrow().deadline();
        Runnable expire = () -> seeThrough(sessionId, (sandbox, session) -> {
            // An extension may have got the lock first.
            if (session.deadline().equals(deadline)) {
                end(sandbox, session, StopReason.TIMEOUT, Limits.sessionTimedOut(session.timeout()), null);
            }
        });
        live(sessionId).ifPresent(live -> live.setTimeout(deadline, expire));
    }

    /** Does nothing to a session that has ended. */
    void stop(String sessionId, StopReason reason, @Nullable Notice notice) {
        seeThrough(sessionId, (sandbox, session) -> end(sandbox, session, reason, notice, null));
    }

    /** @param lifetime null for the sandbox's */
    void stopWithSnapshot(String sessionId, @Nullable Duration lifetime) {
        seeThrough(sessionId, (sandbox, session) -> end(sandbox, session, StopReason.SNAPSHOT, null, lifetime));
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
                end(sandbox, session, StopReason.ERROR, new Notice(null, e.explanation()), null);
                throw new ApiException(
                        ErrorCode.SANDBOX_STOPPED,
                        "sandbox '%s' was stopped: %s".formatted(sandbox.name(), e.explanation()),
                        e);
            }
        });
    }

    /** A paused session needs no server, and is left for the next. */
    void shutDown() {
        Timers.inParallel(
                sessions.refuseNew().stream()
                        .filter(id -> !sessions.isPaused(id))
                        .toList(),
                id -> stop(id, StopReason.REQUESTED, new Notice(null, "the server was shut down")));
        deletions.await();
    }

    LiveSession register(Session session, Base base) throws MachineException {
        return sessions.register(
                session, base, notice -> stop(session.id(), StopReason.ERROR, notice), () -> wake(session.id()));
    }

    /** The working disk becomes the snapshot by a change of name, which takes neither time nor room. */
    void end(Sandbox sandbox, Session session, StopReason reason, @Nullable Notice given, @Nullable Duration lifetime) {
        boolean keepFiles = sandbox.settings().persistent() || reason == StopReason.SNAPSHOT;
        String id = session.id();
        Instant asked = node.clock().instant();
        Optional<LiveSession> live = live(id);
        live.ifPresent(running -> sessions.beginStop(running, given));
        database.atomically(Lock.sandbox(sandbox.id()), () -> {
            database.sessions().markStopping(id, reason, asked);
            database.sandboxes().setStatus(sandbox.id(), id, Status.STOPPING, true, asked);
        });
        Notice notice = live.isPresent() && reason != StopReason.EXITED
                ? live.get().shutDownGuest(given, keepFiles || database.drives().anyWrittenBy(id))
                : given;

        meter.read(List.of(id));
        GuestEnding ending;
        OptionalLong savedBytes;
        try {
            ending = node.machine().stop(id);
            if (!keepFiles) {
                node.machine().deleteDisk(sandbox.id());
            }
            savedBytes = node.machine().renameDisk(sandbox.id(), Snapshot.idFor(id));
        } catch (MachineException e) {
            throw new ApiException(
                    ErrorCode.INTERNAL_ERROR,
                    "cannot stop sandbox '%s': %s".formatted(sandbox.name(), e.getMessage()),
                    e);
        }
        Notice last = explain(session, reason, ending, notice);
        live.ifPresent(running -> running.end(last));
        StopReason lastReason = ending.cause() != null ? StopReason.ERROR : reason;
        Status status =
                lastReason == StopReason.ERROR || lastReason == StopReason.EXITED ? Status.FAILED : Status.STOPPED;
        Instant now = node.clock().instant();

        database.atomically(Lock.sandbox(sandbox.id()), () -> {
            database.commands()
                    .unfinished(id)
                    .forEach(command -> database.commands()
                            .finish(command.id(), new Command.Outcome(RunningCommand.KILLED, now, last)));
            database.sessions().markEnded(id, status, lastReason, last, now);
            database.sandboxes().setStatus(sandbox.id(), id, status, false, now);
            database.drives().detachAll(id, now);
            savedBytes.ifPresent(
                    bytes -> snapshots.record(sandbox, session, bytes, reason == StopReason.SNAPSHOT, lifetime));
        });
        node.trails()
                .of(sandbox.id())
                .allowed(
                        AuditTrail.Kind.LIFECYCLE,
                        "session %s ended: %s"
                                .formatted(
                                        id,
                                        last == null ? lastReason.name().toLowerCase(Locale.ROOT) : last.message()));
        sessions.remove(id);
        // A disk that was not shut down cleanly must not cost the last that was.
        if (status == Status.STOPPED && Objects.equals(notice, given)) {
            snapshots.evict(sandbox);
        }
    }

    private @Nullable Notice explain(Session session, StopReason reason, GuestEnding ending, @Nullable Notice notice) {
        if (ending.cause() == null) {
            if (reason != StopReason.EXITED) {
                return notice;
            }
            LOG.warn("the guest of session {} ended by itself. Its console ends:\n{}", session.id(), ending.console());
            return new Notice(null, "the sandbox's kernel ended unexpectedly");
        }
        Notice limit = switch (ending.cause()) {
            case MEMORY -> node.limits().memoryReached(session);
            case PROCESSES -> node.limits().processesReached();
            case HOST_DISK -> node.limits().hostDiskReached();
        };
        return new Notice(limit.limit(), limit.message() + ", so the sandbox was stopped");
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

    /** For an ending, which an outage of the database must only put off. */
    private void seeThrough(String sessionId, BiConsumer<Sandbox, Session> ending) {
        try {
            whileUnfinished(sessionId, ending);
        } catch (RuntimeException e) {
            Outages.repairAfter(e, () -> whileUnfinished(sessionId, ending));
            throw e;
        }
    }

    /** Takes the lock, and gives the action the records as they are then. */
    void whileUnfinished(String sessionId, BiConsumer<Sandbox, Session> action) {
        database.sessions()
                .find(sessionId)
                .flatMap(session -> database.sandboxes().find(session.sandboxId()))
                .ifPresent(before -> {
                    try (var _ = lock(before.project(), before.name())) {
                        database.sessions()
                                .find(sessionId)
                                .filter(session -> session.stoppedAt() == null)
                                .ifPresent(session -> action.accept(
                                        database.sandboxes()
                                                .find(session.sandboxId())
                                                .orElseThrow(),
                                        session));
                    }
                });
    }
}
