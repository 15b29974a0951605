package dev.glovebox.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.CommandRequest;
import dev.glovebox.sandboxes.ErrorCode;
import dev.glovebox.sandboxes.Sandboxes;
import dev.glovebox.sandboxes.Terminal;
import dev.glovebox.sandboxes.TextDecoder;
import dev.glovebox.sandboxes.audit.AuditTrail;
import dev.glovebox.sandboxes.fleet.Elsewhere;
import dev.glovebox.store.Plan;
import dev.glovebox.store.StoreUnavailableException;
import io.javalin.websocket.WsContext;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.eclipse.jetty.websocket.api.Callback;
import org.jspecify.annotations.Nullable;

/** Joins one WebSocket to one program, in Vercel's protocol. Each direction waits for its reader, so nothing piles up. Glovebox adds {@code "tty": false} and {@code "sudo"} to the start, the messages {@code eof} and {@code stderr} for pipes, and {@code error} to the exit. */
final class TerminalSocket {
    static final int MAX_MESSAGE_BYTES = 256 * 1024;
    static final Duration IDLE_TIMEOUT = Duration.ofMinutes(2);

    /** A message in each direction, of which one may be escaped as JSON. */
    private static final int BUFFER_BYTES = 2 * MAX_MESSAGE_BYTES;

    private static final Duration START_PATIENCE = Duration.ofSeconds(30);
    private static final Duration FAREWELL_TIMEOUT = Duration.ofSeconds(2);
    private static final Duration PING_PERIOD = Duration.ofSeconds(20);

    private static final List<String> FIELDS =
            List.of("type", "command", "args", "env", "cwd", "cols", "rows", "sudo", "tty");

    private final WsContext socket;
    private final Sandboxes sandboxes;
    private final Tokens.Ticket ticket;
    private final CompletableFuture<Void> closed = new CompletableFuture<>();
    private volatile @Nullable Terminal terminal;
    private volatile boolean onPipes;
    private final TextDecoder errors = new TextDecoder();

    TerminalSocket(WsContext socket, Sandboxes sandboxes, Throttle throttle, Tokens tokens, Tokens.Ticket ticket) {
        this.socket = socket;
        this.sandboxes = sandboxes;
        this.ticket = ticket;
        attempt(() -> {
            Permit permit = throttle.admit(ticket.project(), Plan.NONE);
            var _ = closed.thenRun(permit::close);
            permit.hold(BUFFER_BYTES);
        });
        var _ = closed.thenRun(tokens.watch(ticket.grant(), this::revoke)::close);
        after(START_PATIENCE, () -> {
            if (!closed.isDone()) {
                attempt(this::started);
            }
        });
    }

    private interface Step {
        void run() throws IOException;
    }

    void text(String text) {
        attempt(() -> {
            Fields message =
                    Fields.parse(new ByteArrayInputStream(text.getBytes(UTF_8))).refuseNearMisses(FIELDS);
            switch (message.requiredText("type")) {
                case "start" -> start(message);
                case "resize" -> started().resize(size(message));
                case "eof" -> started().endInput();
                default -> throw message.invalid("type", "it must be start, resize or eof");
            }
        });
    }

    void input(ByteBuffer bytes) {
        attempt(() -> started().write(bytes));
    }

    void close() {
        closed.complete(null);
    }

    /** A client that does not read would keep the reason waiting, and with it the program. */
    private void revoke(ApiException refusal) {
        Thread.startVirtualThread(() -> fail(refusal));
        after(FAREWELL_TIMEOUT, () -> {
            socket.session.disconnect();
            close();
        });
    }

    private static void after(Duration delay, Runnable task) {
        CompletableFuture.delayedExecutor(delay.toMillis(), TimeUnit.MILLISECONDS, Thread::startVirtualThread)
                .execute(task);
    }

    private void start(Fields message) {
        if (terminal != null || closed.isDone()) {
            throw ApiException.badRequest("a connection starts one program");
        }
        Map<String, String> environment = new HashMap<>();
        onPipes = !message.flag("tty").orElse(true);
        if (!onPipes) {
            environment.put("TERM", "xterm-256color");
        }
        message.texts("env").stream()
                .map(variable -> variable.split("=", 2))
                .forEach(parts -> environment.put(parts[0], parts.length > 1 ? parts[1] : ""));
        Terminal opened = ScopedValue.where(AuditTrail.CALLER, ticket.grant().tokenId())
                .call(() -> sandboxes
                        .commands(sandboxes.session(ticket.project(), ticket.sessionId()))
                        .openTerminal(
                                new CommandRequest(
                                        message.requiredText("command"),
                                        message.texts("args"),
                                        message.text("cwd").orElse(""),
                                        environment,
                                        message.flag("sudo").orElse(false),
                                        true,
                                        null),
                                onPipes ? null : size(message)));
        terminal = opened;
        var _ = closed.thenRun(opened::close);
        socket.enableAutomaticPings(PING_PERIOD.toSeconds(), TimeUnit.SECONDS);
        var _ = closed.thenRun(socket::disableAutomaticPings);
        Thread.startVirtualThread(() -> {
            try {
                end(Wire.object().put("code", opened.follow(this::output)));
            } catch (ApiException e) {
                fail(e);
            } catch (IOException e) {
                fail(new ApiException(ErrorCode.SANDBOX_UNREACHABLE, "the terminal was lost"));
            }
        });
    }

    private void output(boolean stderr, ByteBuffer bytes) throws IOException {
        if (stderr) {
            send(done -> socket.session.sendText(
                    Wire.object()
                            .put("type", "stderr")
                            .put("data", errors.decode(bytes))
                            .toString(),
                    done));
        } else {
            send(done -> socket.session.sendBinary(bytes, done));
        }
    }

    private void attempt(Step step) {
        try {
            step.run();
        } catch (ApiException | StoreUnavailableException | Elsewhere e) {
            fail(Router.explained(e));
        } catch (IOException _) {
            // The program has ended, which its follower reports.
        }
    }

    /** Vercel's clients show only output and a code. */
    private void fail(ApiException refusal) {
        try {
            output(onPipes, UTF_8.encode("glovebox: " + refusal.getMessage() + "\r\n"));
        } catch (IOException _) {
            // The client has gone.
        }
        end(Wire.object()
                .put(
                        "code",
                        switch (refusal.code()) {
                            case EXECUTABLE_NOT_FOUND -> 127;
                            case COMMAND_NOT_STARTED -> 126;
                            default -> 125;
                        })
                .put("error", Wire.label(refusal.code())));
    }

    private void end(ObjectNode exit) {
        try {
            send(done -> socket.session.sendText(exit.put("type", "exit").toString(), done));
            socket.closeSession();
        } catch (IOException e) {
            socket.session.disconnect();
        } finally {
            close();
        }
    }

    private static void send(Consumer<Callback> sending) throws IOException {
        try {
            Callback.Completable.with(sending::accept).join();
        } catch (CompletionException e) {
            throw new IOException(e);
        }
    }

    private Terminal started() {
        return Optional.ofNullable(terminal)
                .orElseThrow(() -> ApiException.badRequest("the first message must be a start"));
    }

    private static Terminal.Size size(Fields message) {
        return new Terminal.Size(
                message.smallCount("cols").orElse(0), message.smallCount("rows").orElse(0));
    }
}
