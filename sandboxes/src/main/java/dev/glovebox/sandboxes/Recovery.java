package dev.glovebox.sandboxes;

import static java.util.Objects.requireNonNullElse;

import dev.glovebox.machine.GuestStatus;
import dev.glovebox.machine.MachineException;
import dev.glovebox.sandboxes.audit.AuditTrail;
import dev.glovebox.store.Command;
import dev.glovebox.store.Database;
import dev.glovebox.store.Lock;
import dev.glovebox.store.Sandbox;
import dev.glovebox.store.Session;
import dev.glovebox.store.Snapshot;
import dev.glovebox.store.Status;
import dev.glovebox.store.StopReason;
import java.io.IOException;
import java.util.OptionalLong;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes over from an earlier server: adopts the sessions that still run, and finishes or undoes the rest. */
final class Recovery {
    private static final Logger LOG = LoggerFactory.getLogger(Recovery.class);

    private final Node node;
    private final Database database;
    private final Lifecycle lifecycle;
    private final Networks networks;
    private final Sessions sessions;
    private final Snapshots snapshots;

    Recovery(Node node, Lifecycle lifecycle, Networks networks, Sessions sessions, Snapshots snapshots) {
        this.node = node;
        this.database = node.database();
        this.lifecycle = lifecycle;
        this.networks = networks;
        this.sessions = sessions;
        this.snapshots = snapshots;
    }

    /** Runs once, before any request. */
    void run() {
        lifecycle.deletions().finishAbandoned();
        Timers.inParallel(
                database.sessions().unfinished(node.name()),
                found -> lifecycle.whileUnfinished(found.id(), (sandbox, session) -> {
                    if (session.status() == Status.PENDING) {
                        lifecycle.discard(sandbox, session.id());
                    } else if (!adopt(sandbox, session) || session.status() == Status.STOPPING) {
                        StopReason reason = requireNonNullElse(session.stopReason(), StopReason.EXITED);
                        lifecycle.stop(session.id(), reason, null);
                    } else {
                        lifecycle.scheduleTimeout(session.id());
                        Timers.now(() -> release(session.id()));
                    }
                }));
        // Not in the background: a server that went on would take these for sandboxes with no files.
        database.sandboxes().stoppedWithFiles().forEach(this::migrate);
    }

    /** Returns whether the guest still runs. */
    private boolean adopt(Sandbox sandbox, Session session) {
        try {
            LiveSession live = lifecycle.register(session, sandbox.base());
            GuestStatus status = node.machine().inspect(session.id());
            if (status == GuestStatus.ENDED) {
                live.agent().close();
            }
            live.presence().become(status == GuestStatus.PAUSED);
            for (Command.Handle command : database.commands().unfinished(session.id())) {
                RunningCommand running = new RunningCommand(node, live, command);
                live.adopt(running);
                running.follow(node.output().openForAppending(sandbox.id(), command.id()), null);
            }
            if (!live.agent().isClosed()) {
                live.trail()
                        .allowed(AuditTrail.Kind.LIFECYCLE, "session " + session.id() + " was adopted after a restart");
                if (status != GuestStatus.PAUSED) {
                    networks.reopen(sandbox, live);
                }
                sessions.reconfigure(sandbox, live);
            }
            return !live.agent().isClosed();
        } catch (MachineException | IOException e) {
            LOG.warn("cannot adopt session {}", session.id(), e);
            return false;
        }
    }

    /** The last server may have ended while the guest's programs were held. */
    private void release(String sessionId) {
        try {
            lifecycle.whileRunning(sessionId, (_, live) -> Pauses.releaseIfHeld(live));
        } catch (ApiException e) {
            LOG.warn("session {} cannot go on: {}", sessionId, e.getMessage());
        }
    }

    /** Makes a snapshot of the disk that a sandbox kept before there were any. */
    private void migrate(Sandbox sandbox) {
        try {
            OptionalLong bytes = node.machine().renameDisk(sandbox.id(), Snapshot.idFor(sandbox.sessionId()));
            database.atomically(Lock.sandbox(sandbox.id()), () -> {
                bytes.ifPresent(size -> snapshots.record(
                        sandbox, database.sessions().find(sandbox.sessionId()).orElseThrow(), size, false, null));
                database.sandboxes()
                        .setStatus(
                                sandbox.id(), sandbox.sessionId(), sandbox.status(), false, sandbox.statusUpdatedAt());
            });
        } catch (MachineException e) {
            throw ApiException.of("keep the files of sandbox '" + sandbox.name() + "'", e);
        }
    }
}
