package dev.glovebox.sandboxes;

import static java.util.Objects.requireNonNull;

import dev.glovebox.machine.GuestStatus;
import dev.glovebox.machine.MachineException;
import dev.glovebox.sandboxes.agent.Agent;
import dev.glovebox.sandboxes.agent.GuestError;
import dev.glovebox.sandboxes.audit.AuditTrail;
import dev.glovebox.store.Notice;
import dev.glovebox.store.Sandbox;
import dev.glovebox.store.Session;
import dev.glovebox.store.StoreUnavailableException;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/**
 * Saves a running session's memory, for clones or to pause it, and wakes it again. The caller holds the sandbox's lock.
 *
 * <p>The agent holds the guest's programs before each capture, so whatever starts from one runs nothing of theirs until
 * it has been told to carry on.
 */
final class Pauses {
    /** The guest cannot go on, and its session must end. */
    static final class Stuck extends RuntimeException {
        Stuck(Exception cause) {
            super(cause);
        }

        String explanation() {
            return "its programs cannot go on: " + requireNonNull(getCause()).getMessage();
        }
    }

    private final Node node;
    private final Networks networks;
    private final Boot boot;
    private final Meter meter;

    Pauses(Node node, Networks networks, Boot boot, Meter meter) {
        this.node = node;
        this.networks = networks;
        this.boot = boot;
        this.meter = meter;
    }

    Origin capture(Sandbox sandbox, LiveSession live, String captureId) {
        Session session = live.session();
        wake(sandbox, live);
        live.presence().beginChange();
        try {
            live.hold(false);
            node.machine().capture(session.id(), captureId);
        } catch (MachineException | IOException e) {
            throw failed(live, "clone", e);
        } finally {
            carryOn(live, Agent.Past.STAYED);
        }
        live.trail().allowed(AuditTrail.Kind.LIFECYCLE, "its memory was captured for live clones");
        return new Origin(
                sandbox.base(),
                null,
                null,
                new Origin.Memory(captureId, sandbox.name(), session.agentKey(), networks.authorityOf(session.id())),
                null);
    }

    void pause(LiveSession live) {
        if (!live.presence().isPaused()) {
            live.presence().beginChange();
            moveToDisk(live, "paused");
        }
    }

    void pauseIfUnusedSince(LiveSession live, Instant time) {
        if (live.presence().beginChangeIfUnusedSince(time)) {
            moveToDisk(live, "paused, being idle");
        }
    }

    /** A host that is full refuses, and the session stays paused. */
    void wake(Sandbox sandbox, LiveSession live) {
        if (!live.presence().isPaused()) {
            return;
        }
        String id = live.session().id();
        Optional<String> problem;
        try {

            node.database().usage().skip(id, node.clock().instant());
            var _ = live.agent().sleep().takeDozed();
            problem = node.machine().wake(id);
        } catch (MachineException e) {
            throw isPaused(id) ? ApiException.of("wake sandbox '" + sandbox.name() + "'", e) : stuck(live, e);
        }
        networks.reopen(sandbox, live);
        publish(id, false);
        if (problem.isPresent()) {
            startOver(live, problem.get());
        } else {
            live.trail().allowed(AuditTrail.Kind.LIFECYCLE, "woken");
            carryOn(live, Agent.Past.RESTORED);
        }
    }

    static void releaseIfHeld(LiveSession live) {
        try {
            if (!live.presence().isPaused()) {
                live.carryOn(Agent.Past.RESTORED, live.session().agentKey());
            }
        } catch (IOException e) {
            if (e instanceof GuestError error && error.errno() != GuestError.ENOSYS) {
                throw new Stuck(e);
            }
        }
    }

    private void moveToDisk(LiveSession live, String record) {
        String id = live.session().id();
        try {
            meter.read(List.of(id));
            live.hold(true);
            node.machine().pause(id);
        } catch (MachineException | IOException | RuntimeException e) {
            if (!isPaused(id)) {
                carryOn(live, Agent.Past.STAYED);
                throw failed(live, "pause", e);
            }
        }
        live.presence().become(true);
        live.agent().cutLinks();
        networks.close(id);
        live.trail().allowed(AuditTrail.Kind.LIFECYCLE, record);
        publish(id, true);
    }

    /** Only for other nodes to show, so it may be missed. */
    private void publish(String id, boolean paused) {
        try {
            if (!node.fleet().isAlone()) {
                node.database().sessions().setPaused(id, paused);
            }
        } catch (StoreUnavailableException _) { // The store has logged it.
        }
    }

    /** For a guest that was booted from its disks. Its commands went with its memory. */
    private void startOver(LiveSession live, String problem) {
        String note =
                "the sandbox's saved memory could not be used (%s), so it started again from its files and its programs have ended"
                        .formatted(problem);
        try {
            live.finishCommands(new Notice(null, note));
            live.trail().failed(AuditTrail.Kind.LIFECYCLE, note);
            node.database()
                    .sessions()
                    .setNotice(
                            live.session().id(),
                            new Notice(null, note),
                            node.clock().instant());
            boot.configure(
                    live, node.database().sessions().mounts(live.session().id()));
        } catch (IOException e) {
            throw new Stuck(e);
        } finally {
            live.presence().become(false);
        }
    }

    private static void carryOn(LiveSession live, Agent.Past past) {
        try {
            live.carryOn(past, live.session().agentKey());
        } catch (IOException e) {
            if (!isTooOld(e)) {
                throw new Stuck(e);
            }
        } finally {
            live.presence().become(false);
        }
    }

    private static Stuck stuck(LiveSession live, MachineException cause) {
        live.agent().close();
        return new Stuck(cause);
    }

    private boolean isPaused(String id) {
        try {
            return node.machine().inspect(id) == GuestStatus.PAUSED;
        } catch (MachineException e) {
            return false;
        }
    }

    private static boolean isTooOld(Exception e) {
        return e instanceof GuestError error && error.errno() == GuestError.ENOSYS;
    }

    private static ApiException failed(LiveSession live, String action, Exception cause) {
        String message = "cannot %s the sandbox, which carries on: %s"
                .formatted(
                        action,
                        isTooOld(cause)
                                ? "an earlier release started this session; stop and resume it first"
                                : cause.getMessage());
        live.trail().failed(AuditTrail.Kind.LIFECYCLE, message);
        boolean full = cause instanceof MachineException refusal && refusal.kind() == MachineException.Kind.HOST_FULL;
        return new ApiException(full ? ErrorCode.HOST_FULL : ErrorCode.CAPTURE_FAILED, message, cause);
    }
}
