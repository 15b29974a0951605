package dev.glovebox.sandboxes;

import dev.glovebox.sandboxes.agent.Frame;
import dev.glovebox.sandboxes.agent.GuestError;
import dev.glovebox.sandboxes.agent.Link;
import dev.glovebox.sandboxes.audit.AuditTrail;
import dev.glovebox.store.Command;
import dev.glovebox.store.Notice;
import dev.glovebox.store.Outages;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Follows one command to its end: copies the agent's frames to the output file, reconnects when the link is cut, and
 * applies the timeout and the output limit. A command whose real exit code never arrives does not get 0.
 */
final class RunningCommand {
    static final int SIGKILL = 9;
    static final int KILLED = 128 + SIGKILL;

    private static final Logger LOG = LoggerFactory.getLogger(RunningCommand.class);
    private static final int LOST = 125;
    private static final int MET_MEMORY = 1;
    private static final int MET_PROCESSES = 2;
    private static final int MET_DISK = 4;
    private static final int ACKNOWLEDGE_EVERY_BYTES = 256 * 1024;
    private static final Duration START_PATIENCE = Duration.ofSeconds(5);
    private static final Duration RECONNECT_PAUSE = Duration.ofMillis(100);
    private static final Duration ROOM_TIMEOUT = Duration.ofSeconds(15);
    private static final Duration TIME_TO_DIE = Duration.ofSeconds(20);

    private final Node node;
    private final LiveSession live;
    private final Command.Handle command;
    private final Progress progress;
    private final Runnable onGrowth;

    private final CompletableFuture<Void> done = new CompletableFuture<>();
    private final AtomicReference<@Nullable Notice> killedFor = new AtomicReference<>();

    // Touched only by the thread that follows the command.
    private long offset;
    private long outputBytes;
    private boolean discarding;

    RunningCommand(Node node, LiveSession live, Command.Handle command) {
        this.node = node;
        this.live = live;
        this.command = command;
        this.progress = new Progress(0, null);
        this.onGrowth = node.output().growthOf(live.session().sandboxId(), command.id());
    }

    String id() {
        return command.id();
    }

    Progress progress() {
        return progress;
    }

    CompletableFuture<Void> done() {
        return done;
    }

    /** @param link the one on which it was started, if that is still open */
    void follow(FileChannel file, @Nullable Link link) {
        Duration timeout = command.timeout();
        Runnable cancelTimeout = timeout == null
                ? () -> {}
                : node.timers().at(command.startedAt().plus(timeout), () -> kill(Limits.commandTimedOut(timeout)));
        Timers.now(() -> {
            try (file) {
                offset = outputBytes = file.position();
                progress.stored(offset);
                relayUntilFinished(file, link);
            } catch (IOException | RuntimeException e) {
                LOG.warn("lost command {}", id(), e);
                lose();
            } finally {
                cancelTimeout.run();
                abandon();
            }
        });
    }

    /** Ends the session's interest in this command. */
    void abandon() {
        live.release(this);
        done.complete(null);
    }

    private void relayUntilFinished(FileChannel file, @Nullable Link first) {
        for (Link next = first; !progress.isFinished(); next = null) {
            try (Link link = next != null ? next : live.agent().attach(id(), offset)) {
                relay(link, file);
            } catch (GuestError | ProtocolException e) {
                if (progress.isFinished()) {
                    return;
                }
                // If the link was cut during the start, the agent may not have got as far as listing the command.
                if (offset == 0
                        && node.clock().instant().isBefore(command.startedAt().plus(START_PATIENCE))) {
                    LockSupport.parkNanos(RECONNECT_PAUSE.toNanos());
                } else {
                    lose();
                }
            } catch (IOException cut) {
                if (live.agent().isClosed()) {
                    finish(KILLED, live.awaitEnd());
                } else {
                    LockSupport.parkNanos(RECONNECT_PAUSE.toNanos());
                }
            }
        }
    }

    private void relay(Link link, FileChannel file) throws IOException {
        long acknowledged = offset;
        Frame frame = link.receive();
        for (;
                (frame.type() == Frame.STDOUT || frame.type() == Frame.STDERR) && frame.length() > 0;
                frame = link.receive()) {
            store(frame, file);
            offset += Frame.HEADER_BYTES + frame.length();
            if (offset - acknowledged >= ACKNOWLEDGE_EVERY_BYTES) {
                link.acknowledge(offset);
                acknowledged = offset;
            }
        }
        ByteBuffer exit = frame.expect(Frame.EXIT, 8);
        int exitCode = exit.getInt();
        if (exitCode < 0 || exitCode > 255) {
            throw new ProtocolException("the agent sent an impossible exit code");
        }
        if (live.isOverLimit()) {
            // gVisor makes up an exit code for a process that the host killed.
            finish(KILLED, live.awaitEnd());
            return;
        }
        force(file);
        // A command that ended before the kill reached it still lost output, and must not pass for a success.
        int reported = discarding ? KILLED : exitCode;
        finish(reported, explain(reported, exit.getInt()));
        link.acknowledge(offset + Frame.HEADER_BYTES + frame.length());
    }

    /** So that no power loss leaves an exit code beside a part of the output. A fleet keeps output in its bucket. */
    private void force(FileChannel file) {
        try {
            if (offset > 0 && node.fleet().isAlone()) {
                node.output().force(live.session().sandboxId(), file);
            }
        } catch (IOException e) {
            discarding = true;
            killedFor.compareAndSet(null, cannotStore(e));
        }
    }

    private static Notice cannotStore(IOException cause) {
        return new Notice(null, "cannot store the command's output: " + cause.getMessage());
    }

    private void store(Frame frame, FileChannel file) {
        if (discarding) {
            return;
        }
        long end = offset + Frame.HEADER_BYTES + frame.length();
        outputBytes += frame.length();
        Notice refusal = outputBytes > node.limits().output().bytes()
                ? node.limits().outputReached()
                : live.chargeOutput(end - offset);
        if (refusal == null) {
            refusal = awaitRoom(end - offset);
        }
        if (refusal == null) {
            refusal = append(frame, file);
        }
        if (refusal != null) {
            Notice notice = refusal;
            discarding = true;
            killedFor.set(notice);
            Timers.now(() -> kill(notice));
        }
    }

    /** Meanwhile the agent holds the output back. Returns why the command must end instead, if it must. */
    private @Nullable Notice awaitRoom(long bytes) {
        Instant deadline = node.clock().instant().plus(ROOM_TIMEOUT);
        Notice shortage;
        while ((shortage = live.takeRoomForOutput(bytes)) != null
                && mayWait()
                && node.clock().instant().isBefore(deadline)) {
            live.waitForRoom();
        }
        return shortage;
    }

    /** A command that has written little is not to blame for a disk that is full, so it waits for as long as that takes. */
    private @Nullable Notice append(Frame frame, FileChannel file) {
        while (true) {
            try {
                file.position(offset);
                for (ByteBuffer[] parts = frame.encode(); parts[1].hasRemaining(); ) {
                    file.write(parts);
                }
                progress.stored(offset + Frame.HEADER_BYTES + frame.length());
                onGrowth.run();
                return null;
            } catch (IOException e) {
                if (!ApiException.isDiskFull(e) || !mayWait()) {
                    return cannotStore(e);
                }
                live.waitForRoom();
            }
        }
    }

    private boolean mayWait() {
        return killedFor.get() == null && !live.agent().isClosed();
    }

    private @Nullable Notice explain(int exitCode, int met) {
        Notice killer = killedFor.get() != null ? killedFor.get() : live.stopNotice();
        if (exitCode == KILLED && killer != null) {
            return killer;
        }
        if ((met & MET_MEMORY) != 0) {
            return node.limits().memoryReached(live.session());
        }
        if ((met & MET_PROCESSES) != 0) {
            return node.limits().processesReached();
        }
        return (met & MET_DISK) != 0 ? node.limits().diskReached() : null;
    }

    /** The agent does the killing, but the host has the last word: if the command outlives this, the guest goes. */
    private void kill(Notice notice) {
        killedFor.compareAndSet(null, notice);
        Runnable cancel = node.timers()
                .at(
                        node.clock().instant().plus(TIME_TO_DIE),
                        () -> live.defied(new Notice(
                                notice.limit(), notice.message() + "; it did not end, so the sandbox was stopped")));
        var _ = done.thenRun(cancel);
        signalKill();
    }

    private void lose() {
        signalKill();
        finish(LOST, new Notice(null, "the server lost track of this command, and its real exit code is unknown"));
    }

    private void signalKill() {
        try {
            live.agent().signal(id(), SIGKILL, true);
        } catch (IOException e) {
            LOG.debug("cannot kill command {}", id(), e);
        }
    }

    synchronized void finish(int exitCode, @Nullable Notice notice) {
        if (!progress.isFinished()) {
            Command.Outcome outcome = new Command.Outcome(exitCode, node.clock().instant(), notice);
            try {
                Outages.outlast(() -> node.database().commands().finish(id(), outcome));
                live.trail()
                        .allowed(
                                AuditTrail.Kind.COMMAND,
                                id() + " exited with " + exitCode + (notice == null ? "" : ": " + notice.message()));
            } finally {
                progress.finished(outcome);
            }
        }
    }
}
