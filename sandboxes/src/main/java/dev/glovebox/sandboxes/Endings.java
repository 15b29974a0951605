package dev.glovebox.sandboxes;

import static java.util.Objects.requireNonNullElse;

import dev.glovebox.machine.GuestEnding;
import dev.glovebox.machine.MachineException;
import dev.glovebox.sandboxes.audit.AuditTrail;
import dev.glovebox.store.Command;
import dev.glovebox.store.Database;
import dev.glovebox.store.Lock;
import dev.glovebox.store.Notice;
import dev.glovebox.store.Sandbox;
import dev.glovebox.store.Session;
import dev.glovebox.store.Snapshot;
import dev.glovebox.store.Status;
import dev.glovebox.store.StopReason;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Ends sessions. The caller holds the sandbox's lock, and repeats an ending that an outage has cut short. */
final class Endings {
    private static final Logger LOG = LoggerFactory.getLogger(Endings.class);
    static final Notice DISK_ERROR = new Notice(
            Notice.Limit.HOST_DISK, "a write to the host's disk failed and recent files may be lost or damaged");

    /**
     * How a guest went, which cannot be learnt a second time.
     *
     * @param clean whether its disk was shut down properly
     */
    record Halt(StopReason reason, @Nullable Notice notice, boolean clean, OptionalLong savedBytes) {}

    private final Node node;
    private final Database database;
    private final Sessions sessions;
    private final Snapshots snapshots;
    private final Drives drives;
    private final Meter meter;
    private final Custody custody;
    private final DiskShares shares;

    Endings(
            Node node,
            Sessions sessions,
            Snapshots snapshots,
            Drives drives,
            Meter meter,
            Custody custody,
            DiskShares shares) {
        this.shares = shares;
        this.node = node;
        this.database = node.database();
        this.sessions = sessions;
        this.snapshots = snapshots;
        this.drives = drives;
        this.meter = meter;
        this.custody = custody;
    }

    /** A session that is stopping already keeps the reason that it has. */
    void end(Sandbox sandbox, Session session, StopReason asked, @Nullable Notice given, @Nullable Duration lifetime) {
        String id = session.id();
        StopReason reason = requireNonNullElse(session.stopReason(), asked);
        Halt halt;
        try {
            Optional<Halt> earlier = sessions.find(id).flatMap(LiveSession::halt);
            halt = earlier.isPresent() ? earlier.get() : halt(sandbox, session, reason, given, lifetime);
            if (halt.savedBytes().isPresent()) {
                node.disks().save(sandbox.project(), Snapshot.idFor(id), sandbox.base());
            }
            drives.saveThoseOf(sandbox.project(), id);
        } catch (MachineException e) {
            throw new ApiException(
                    ErrorCode.INTERNAL_ERROR,
                    "cannot stop sandbox '%s': %s".formatted(sandbox.name(), e.getMessage()),
                    e);
        }
        boolean manual = reason == StopReason.SNAPSHOT;
        Duration chosen = manual ? database.sessions().snapshotLifetime(id).orElse(null) : null;
        database.atomically(Lock.sandbox(sandbox.id()), () -> {
            record(sandbox, session, halt.reason(), halt.notice());
            halt.savedBytes().ifPresent(bytes -> snapshots.record(sandbox, session, bytes, manual, chosen));
        });
        node.trails()
                .of(sandbox.id())
                .allowed(
                        AuditTrail.Kind.LIFECYCLE,
                        "session %s ended: %s"
                                .formatted(
                                        id,
                                        halt.notice() == null
                                                ? halt.reason().name().toLowerCase(Locale.ROOT)
                                                : halt.notice().message()));
        sessions.remove(id);
        custody.handOverIfPossible(sandbox.id());
        // A disk that was not shut down cleanly must not cost the last that was.
        if (halt.clean() && status(halt.reason()) == Status.STOPPED) {
            snapshots.evict(sandbox);
        }
    }

    /** For a transaction that holds the sandbox. */
    void record(Sandbox sandbox, Session session, StopReason reason, @Nullable Notice notice) {
        String id = session.id();
        Instant now = node.clock().instant();
        database.commands()
                .unfinished(id)
                .forEach(command -> database.commands()
                        .finish(command.id(), new Command.Outcome(RunningCommand.KILLED, now, notice)));
        database.sessions().markEnded(id, status(reason), reason, notice, now);
        database.sandboxes().setStatus(sandbox.id(), id, status(reason), false, now);
        database.drives().detachAll(id, now);
    }

    /** For a transaction that holds the sandbox. Once that commits, the next server would finish the stop. */
    void markStopping(Sandbox sandbox, String sessionId, StopReason reason) {
        Instant now = node.clock().instant();
        database.sessions().markStopping(sessionId, reason, now);
        database.sandboxes().setStatus(sandbox.id(), sessionId, Status.STOPPING, true, now);
    }

    /** The working disk becomes the snapshot by a change of name, which takes neither time nor room. */
    private Halt halt(
            Sandbox sandbox, Session session, StopReason reason, @Nullable Notice given, @Nullable Duration lifetime)
            throws MachineException {
        boolean keepFiles = sandbox.settings().persistent() || reason == StopReason.SNAPSHOT;
        String id = session.id();
        Optional<LiveSession> live = sessions.find(id);
        live.ifPresent(running -> sessions.beginStop(running, given));
        database.atomically(Lock.sandbox(sandbox.id()), () -> {
            markStopping(sandbox, id, reason);
            if (lifetime != null) {
                database.sessions().setSnapshotLifetime(id, lifetime);
            }
        });
        // It can fail, so it comes before all that cannot be learnt again.
        if (keepFiles) {
            node.disks().expect(Snapshot.idFor(id));
        }
        Notice notice = live.isPresent() && reason != StopReason.EXITED
                ? live.get()
                        .shutDownGuest(
                                given,
                                keepFiles || !database.drives().writtenBy(id).isEmpty())
                : given;
        meter.read(List.of(id));
        GuestEnding ending = node.machine().stop(id);
        if (!keepFiles) {
            node.machine().deleteDisk(sandbox.id());
        }
        Halt halt = new Halt(
                ending.cause() != null ? StopReason.ERROR : reason,
                explain(session, reason, ending, notice),
                Objects.equals(notice, given),
                rename(sandbox, session));
        live.ifPresent(running -> {
            running.setHalt(halt);
            running.end(halt.notice());
        });
        return halt;
    }

    /** An earlier server may have got as far as saving the snapshot, and its copy been evicted since. */
    private OptionalLong rename(Sandbox sandbox, Session session) throws MachineException {
        String snapshotId = Snapshot.idFor(session.id());
        try (var _ = node.disks().fetch(session.status() == Status.STOPPING ? snapshotId : null)) {
            return node.machine().renameDisk(sandbox.id(), snapshotId);
        }
    }

    static boolean hadDiskError(Session session) {
        return session.notice() != null && session.notice().message().startsWith(DISK_ERROR.message());
    }

    private static Status status(StopReason reason) {
        return reason == StopReason.ERROR || reason == StopReason.EXITED ? Status.FAILED : Status.STOPPED;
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
            case HOST_MEMORY -> new Notice(Notice.Limit.MEMORY, "the host ran out of memory");
            case HOST_PROCESSES -> new Notice(Notice.Limit.PROCESSES, "the host ran out of process ids");
            case HOST_DISK -> shares.shortage(session.id());
            case DISK_ERROR -> DISK_ERROR;
        };
        return new Notice(limit.limit(), limit.message() + ", so the sandbox was stopped");
    }
}
