package dev.glovebox.server;

import static io.javalin.http.HandlerType.GET;
import static io.javalin.http.HandlerType.POST;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.CommandReader;
import dev.glovebox.sandboxes.CommandRequest;
import dev.glovebox.sandboxes.Commands;
import dev.glovebox.sandboxes.ErrorCode;
import dev.glovebox.sandboxes.Sandboxes;
import dev.glovebox.store.Command;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Base64;
import java.util.Iterator;
import java.util.Map;

/** A session's commands. */
final class CommandRoutes {
    private static final String COMMANDS = SandboxRoutes.SESSION + "/cmd";
    private static final String COMMAND = COMMANDS + "/{command}";
    /** Well within the idle timeouts of clients and proxies. It is also how a client that has gone is noticed. */
    private static final Duration KEEP_ALIVE = Duration.ofSeconds(10);

    private static final int SIGTERM = 15;

    /** A listed command is held as its record, and as JSON. */
    private static final int LISTED_COPIES = 3;

    private final Sandboxes sandboxes;

    CommandRoutes(Sandboxes sandboxes) {
        this.sandboxes = sandboxes;
    }

    void register(Router router) {
        router.add(POST, COMMANDS, Scope.EXEC, this::start);
        router.add(GET, COMMANDS, Scope.READ, this::list);
        router.add(GET, COMMAND, Scope.READ, this::get);
        router.add(GET, COMMAND + "/logs", Scope.READ, this::logs);
        router.add(POST, COMMAND + "/kill", Scope.EXEC, this::kill);
        router.add(POST, COMMAND + "/stdin", Scope.EXEC, this::writeStdin);
    }

    private void start(Call call) throws IOException, InterruptedException {
        Fields body = call.body();
        Commands commands = commands(call);
        boolean wait = body.flag("wait").orElse(call.queryFlag("wait"));
        boolean logs = body.flag("logs").orElse(call.queryFlag("logs"));
        Command command = commands.start(new CommandRequest(
                body.requiredText("command"),
                body.texts("args"),
                body.text("cwd").orElse(""),
                body.textMap("env").orElse(Map.of()),
                body.flag("sudo").orElse(false),
                body.flag("attachStdin").orElse(false),
                body.count("timeout").map(Duration::ofMillis).orElse(null)));
        if (!wait) {
            call.reply(Wire.of("command", Wire.command(command)));
            return;
        }
        call.outcome(200, Wire.of("command", Wire.command(command)).toString());
        CommandStream stream = CommandStream.open(call);
        stream.command(command);
        // From here on a failure cuts the stream. An error status would make the client run the command again.
        stream.flush();
        try (CommandReader reader = commands.read(command.id(), logs)) {
            relay(reader, stream, true);
            stream.command(commands.get(command.id()));
        }
    }

    private void logs(Call call) throws IOException, InterruptedException {
        try (CommandReader reader = commands(call).read(call.path("command"), true)) {
            relay(reader, CommandStream.open(call), call.query("follow").isEmpty() || call.queryFlag("follow"));
        }
    }

    private void get(Call call) throws IOException, InterruptedException {
        Commands commands = commands(call);
        String id = call.path("command");
        if (!call.queryFlag("wait")) {
            call.reply(Wire.of("command", Wire.command(commands.get(id))));
            return;
        }
        try (CommandReader reader = commands.read(id, false)) {
            OutputStream out = call.stream("application/json");
            // JSON may start with white space, which gets the headers out and keeps the connection alive.
            while (!(reader.next(KEEP_ALIVE) instanceof CommandReader.Finished)) {
                out.write(' ');
                out.flush();
            }
            out.write(held(call, Wire.of("command", Wire.command(commands.get(id))), 1));
        }
    }

    private void list(Call call) throws IOException {
        String latest = call.query("latest").orElse(null);
        if (latest != null && !latest.matches("[1-9]\\d{0,3}")) {
            throw ApiException.badRequest("latest must be from 1 to 9999");
        }
        Iterator<byte[]> commands = (latest == null
                        ? commands(call).all()
                        : commands(call).latest(Integer.parseInt(latest)))
                .map(command -> held(call, Wire.command(command), LISTED_COPIES))
                .iterator();
        OutputStream out = call.stream("application/json");
        out.write("{\"commands\":[".getBytes(UTF_8));
        for (String separator = ""; commands.hasNext(); separator = ",") {
            byte[] json = commands.next();
            out.write(separator.getBytes(UTF_8));
            out.write(json);
            call.permit().adjust((long) -LISTED_COPIES * json.length);
        }
        out.write("]}".getBytes(UTF_8));
    }

    private static byte[] held(Call call, JsonNode json, int copies) {
        byte[] bytes = json.toString().getBytes(UTF_8);
        call.permit().hold((long) copies * bytes.length);
        return bytes;
    }

    private void kill(Call call) throws IOException {
        int signal = call.body().smallCount("signal").orElse(SIGTERM);
        call.reply(Wire.of("command", Wire.command(withRoomForReply(call).signal(call.path("command"), signal))));
    }

    private void writeStdin(Call call) throws IOException {
        Fields body = call.body();
        Commands commands = withRoomForReply(call);
        String id = call.path("command");
        byte[] data;
        try {
            data = Base64.getDecoder().decode(body.text("data").orElse(""));
        } catch (IllegalArgumentException e) {
            throw new ApiException(ErrorCode.BAD_REQUEST, "data must be base64", e);
        }
        Commands.StdinResult result = commands.writeStdin(
                id, body.count("offset").orElse(null), data, body.flag("close").orElse(false));
        if (result.complete()) {
            call.reply(Wire.of("command", Wire.command(commands.get(id))).put("bytesWritten", result.bytesWritten()));
        } else {
            JsonNode error = Router.envelope(
                    "command_stdin_timeout", "the command is not reading its stdin; send the rest again");
            error.withObjectProperty("error").put("bytesWritten", result.bytesWritten());
            call.reply(504, error);
        }
    }

    private static void relay(CommandReader reader, CommandStream stream, boolean follow)
            throws IOException, InterruptedException {
        Duration patience = Duration.ZERO;
        while (true) {
            switch (reader.next(patience)) {
                case CommandReader.Output(boolean stderr, ByteBuffer bytes) -> {
                    stream.output(stderr, bytes);
                    patience = Duration.ZERO;
                }
                case CommandReader.Silence _ -> {
                    if (!follow) {
                        return;
                    }
                    if (!patience.isZero()) {
                        stream.keepAlive();
                    }
                    stream.flush();
                    patience = KEEP_ALIVE;
                }
                case CommandReader.Finished _ -> {
                    stream.endOutput();
                    return;
                }
            }
        }
    }

    /** The reply repeats the command's line, which may be large, and can no longer be refused. */
    private Commands withRoomForReply(Call call) {
        Commands commands = commands(call);
        call.permit()
                .hold(2L
                        * Wire.command(commands.get(call.path("command")))
                                .toString()
                                .length());
        return commands;
    }

    private Commands commands(Call call) {
        return sandboxes.commands(SandboxRoutes.session(sandboxes, call));
    }
}
