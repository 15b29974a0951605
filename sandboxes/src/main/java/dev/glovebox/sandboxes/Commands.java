package dev.glovebox.sandboxes;

import dev.glovebox.sandboxes.agent.Agent;
import dev.glovebox.sandboxes.agent.GuestError;
import dev.glovebox.sandboxes.agent.Link;
import dev.glovebox.sandboxes.audit.AuditTrail;
import dev.glovebox.sandboxes.fleet.Journal;
import dev.glovebox.store.Command;
import dev.glovebox.store.CommandTable;
import dev.glovebox.store.Ids;
import dev.glovebox.store.Sandbox;
import dev.glovebox.store.Session;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The commands of one session. Their records and output can be read after it has stopped. */
public final class Commands {
    private static final int MAX_SIGNAL = 64;
    /** SIGHUP, SIGINT, SIGQUIT, SIGKILL and SIGTERM. */
    private static final Set<Integer> ENDING_SIGNALS = Set.of(1, 2, 3, 9, 15);

    private static final int LIST_BATCH = 4;

    /** The thread that follows a running command, with its link and one frame. */
    private static final int FOLLOWER_BYTES = 96 * 1024;

    /** @param complete false if the command is not reading, and took only part of the data */
    public record StdinResult(long bytesWritten, boolean complete) {}

    private final Node node;
    private final Sandbox sandbox;
    private final Session session;
    private final String sessionId;
    private final Custody custody;
    private final Optional<LiveSession> liveIfAny;
    private final Supplier<LiveSession> running;

    Commands(
            Node node,
            Custody custody,
            Sandboxes.View view,
            Optional<LiveSession> liveIfAny,
            Supplier<LiveSession> running) {
        this.node = node;
        this.sandbox = view.sandbox();
        this.session = view.session();
        this.sessionId = view.session().id();
        this.custody = custody;
        this.liveIfAny = liveIfAny;
        this.running = running;
    }

    public Command start(CommandRequest request) {
        LiveSession live = running.get();
        Invocation invocation = invocation(live, request);
        MemoryBudget.Reservation memory = node.memory().open(sandbox.project(), MemoryBudget.Use.COMMANDS);
        try {
            // Its variables are held for as long as it waits for its turn.
            memory.add(FOLLOWER_BYTES
                    + 2
                            * invocation.environment().stream()
                                    .mapToLong(String::length)
                                    .sum());
            Command command = start(live, request, invocation, memory::close);
            memory.resize(FOLLOWER_BYTES);
            return command;
        } catch (RuntimeException e) {
            memory.close();
            throw e;
        }
    }

    private Command start(LiveSession live, CommandRequest request, Invocation invocation, Runnable onEnd) {
        Runnable endTurn = live.awaitTurn();
        Instant now = node.clock().instant();
        Optional<String> preloaded = live.takePreloaded(invocation);
        Command command = new Command(
                preloaded.orElseGet(() -> Ids.next("cmd", now)),
                sessionId,
                request.program(),
                invocation.recordedLine().stream().skip(1).toList(),
                invocation.directory(),
                request.withStdin(),
                request.timeout(),
                now,
                null);
        RunningCommand run = new RunningCommand(node, live, command.handle());
        var _ = run.done().thenRun(endTurn).thenRun(onEnd);
        live.admit(run, invocation.line().stream().mapToLong(String::length).sum());
        // Before it starts, so that its record comes before those of what it does.
        live.trail()
                .allowed(
                        AuditTrail.Kind.COMMAND,
                        command.id() + (request.asRoot() ? " runs as root: " : " runs: ") + invocation);
        Link link = null;
        FileChannel file = null;
        try {
            link = preloaded.isPresent()
                    ? live.agent().attach(command.id(), 0)
                    : live.agent().open();
            node.database().commands().insert(command);
            file = node.output().openForAppending(sandbox.id(), command.id());
            try {
                if (preloaded.isEmpty()) {
                    invocation.start(live.agent(), link, command.id());
                }
            } catch (GuestError e) {
                live.trail().failed(AuditTrail.Kind.COMMAND, command.id() + " did not start: " + e.getMessage());
                throw notStarted(invocation, e);
            } catch (IOException cut) {
                // It may be running. Only the agent can say, and a caller that got an error would run it again.
                link.close();
                link = null;
            }
            run.follow(file, link);
            return command;
        } catch (IOException | RuntimeException e) {
            forget(run, link, file);
            throw e instanceof IOException failure
                    ? live.unreachable("start the command", failure)
                    : (RuntimeException) e;
        }
    }

    /** Fails unless a terminal could be opened now. */
    public void requireRunning() {
        var _ = running.get();
    }

    /** @param size null for pipes in place of a terminal */
    public Terminal openTerminal(CommandRequest request, Terminal.@Nullable Size size) {
        LiveSession live = running.get();
        Invocation invocation = invocation(live, request);
        String id = Ids.next("tty", node.clock().instant());
        live.admitTerminal(id);
        live.trail()
                .allowed(
                        AuditTrail.Kind.COMMAND,
                        id
                                + (request.asRoot() ? " runs as root, interactively: " : " runs interactively: ")
                                + invocation);
        try {
            return new Terminal(
                    id,
                    live,
                    live.agent()
                            .terminal(
                                    id,
                                    invocation.user(),
                                    invocation.directory(),
                                    size != null,
                                    invocation.line(),
                                    invocation.environment(),
                                    size == null ? 0 : size.columns(),
                                    size == null ? 0 : size.rows()));
        } catch (IOException e) {
            live.releaseTerminal(id);
            throw !(e instanceof GuestError error)
                    ? live.unreachable("open a terminal", e)
                    : error.errno() == GuestError.ENOSYS
                            ? new ApiException(
                                    ErrorCode.UNSUPPORTED,
                                    "an earlier release started this session; stop and resume it to get a terminal")
                            : notStarted(invocation, error);
        }
    }

    public Command get(String id) {
        return node.database()
                .commands()
                .find(sessionId, id)
                .orElseThrow(() -> new ApiException(ErrorCode.NOT_FOUND, "this session has no command '" + id + "'"));
    }

    /** Oldest first, and read from the database as it is consumed. */
    public Stream<Command> all() {
        return after("");
    }

    /** The same, but only the last so many. */
    public Stream<Command> latest(int count) {
        return after(node.database().commands().idBeforeLatest(sessionId, count).orElse(""));
    }

    public CommandReader read(String id, boolean withOutput) throws IOException {
        // In this order, because a command is finished in the database before it leaves the live session.
        Optional<Progress> live = inProgress(id).map(RunningCommand::progress);
        Command stored = get(id);
        if (session.stoppedAt() == null) {
            node.fleet().requireNode(session.node());
        }
        Journal.Content content =
                withOutput ? custody.output(session, id) : new Journal.Content(0, InputStream.nullInputStream());
        try {
            return new CommandReader(
                    live.orElseGet(() -> new Progress(content.bytes(), stored.outcome())),
                    withOutput ? new BufferedInputStream(content.stream()) : null,
                    live.isPresent() ? liveIfAny.orElseThrow().presence().attend() : () -> {});
        } catch (RuntimeException e) {
            content.stream().close();
            throw e;
        }
    }

    /** Signals every process that the command started. Does nothing to a command that has finished. */
    public Command signal(String id, int signal) {
        if (signal < 1 || signal > MAX_SIGNAL) {
            throw ApiException.badRequest("signal must be a Linux signal number, from 1 to " + MAX_SIGNAL);
        }
        if (get(id).outcome() == null) {
            LiveSession live = running.get();
            try {
                live.trail().allowed(AuditTrail.Kind.COMMAND, id + " gets signal " + signal);
                live.agent().signal(id, signal, ENDING_SIGNALS.contains(signal));
            } catch (GuestError _) {
                // It finished meanwhile.
            } catch (IOException e) {
                throw live.unreachable("signal the command", e);
            }
        }
        return get(id);
    }

    /** @param offset where the data belongs in the stream; what was written before is skipped. Null for its end. */
    public StdinResult writeStdin(String id, @Nullable Long offset, byte[] data, boolean close) {
        Command command = get(id);
        if (!command.withStdin()) {
            throw new ApiException(ErrorCode.COMMAND_STDIN_UNAVAILABLE, "the command was started without attachStdin");
        }
        ApiException closed = new ApiException(
                ErrorCode.COMMAND_STDIN_UNAVAILABLE, "the command has finished, or its stdin is closed");
        if (command.outcome() != null) {
            throw closed;
        }
        LiveSession live = running.get();
        try {
            Agent.StdinProgress progress = live.agent().writeStdin(id, offset == null ? -1 : offset, data, close);
            return switch (progress.error()) {
                case 0 -> new StdinResult(progress.written(), true);
                case GuestError.ETIMEDOUT -> new StdinResult(progress.written(), false);
                case GuestError.ERANGE ->
                    throw ApiException.badRequest(
                            "offset %d is beyond the %d bytes written so far".formatted(offset, progress.written()));
                default -> throw closed;
            };
        } catch (GuestError _) {
            throw closed;
        } catch (IOException e) {
            throw live.unreachable("write to the command", e);
        }
    }

    private Invocation invocation(LiveSession live, CommandRequest request) {
        if (request.timeout() != null) {
            Checks.timeout("timeout", request.timeout(), node.limits());
        }
        return Invocation.of(
                request,
                live.image(),
                sandbox.base(),
                Invocation.variablesOf(node.database(), sandbox.project(), sandbox.settings()));
    }

    private Stream<Command> after(String id) {
        CommandTable table = node.database().commands();
        return Stream.iterate(
                        table.after(sessionId, id, LIST_BATCH),
                        batch -> !batch.isEmpty(),
                        batch -> table.after(sessionId, batch.getLast().id(), LIST_BATCH))
                .flatMap(List::stream);
    }

    private Optional<RunningCommand> inProgress(String id) {
        return liveIfAny.flatMap(live -> live.command(id));
    }

    private ApiException notStarted(Invocation invocation, GuestError error) {
        String program = invocation.line().getFirst();
        if (error.failedAt("cwd")) {
            return new ApiException(
                    ErrorCode.COMMAND_NOT_STARTED,
                    "cannot enter the directory '%s': %s".formatted(invocation.directory(), error.getMessage()));
        }
        if (error.failedAt("exec") && error.errno() == GuestError.ENOENT) {
            return new ApiException(
                    ErrorCode.EXECUTABLE_NOT_FOUND, "cannot run '%s': executable file not found".formatted(program));
        }
        return new ApiException(
                ErrorCode.COMMAND_NOT_STARTED, "cannot run '%s': %s".formatted(program, error.getMessage()));
    }

    private void forget(RunningCommand run, @Nullable Link link, @Nullable FileChannel file) {
        try (link;
                file) {
            node.database().commands().delete(run.id());
            Files.deleteIfExists(node.output().file(sandbox.id(), run.id()));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } finally {
            run.abandon();
        }
    }
}
