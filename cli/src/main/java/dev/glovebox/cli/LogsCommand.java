package dev.glovebox.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glovebox.client.RemoteCommand;
import dev.glovebox.client.RemoteSandbox;
import dev.glovebox.sandboxes.TextDecoder;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "logs",
        description = "Print the output of a command in a sandbox's latest session.",
        footer = {"", "Examples:", "  glovebox logs --follow web", "  glovebox logs --list web"})
final class LogsCommand implements Callable<Integer> {
    /** What cp and ssh run, which is never the command that someone wants to see. */
    private static final String HELPERS = "/usr/bin/(test|find|id)";

    @Mixin
    private final Api api = new Api();

    @Option(
            names = {"-f", "--follow"},
            description = "Go on until it ends.")
    private boolean follow;

    @Option(names = "--list", description = "List the session's commands.")
    private boolean list;

    @Parameters(index = "0", paramLabel = "NAME")
    private String name = "";

    @Parameters(index = "1", arity = "0..1", paramLabel = "COMMAND", description = "Its id. Default: the latest.")
    private @Nullable String id;

    @Override
    public Integer call() throws IOException, InterruptedException {
        RemoteSandbox sandbox = api.client().get(name);
        List<JsonNode> commands = id == null || list
                ? sandbox.commands().stream()
                        .filter(command ->
                                list || !command.path("name").asText().matches(HELPERS))
                        .toList()
                : List.of();
        if (list || (id == null && commands.isEmpty())) {
            api.table(
                    commands,
                    "its session has run no command",
                    "id",
                    "started=/startedAt",
                    "exit=/exitCode",
                    "program=/name",
                    "args");
            return 0;
        }
        RemoteCommand command =
                sandbox.command(id != null ? id : commands.getLast().path("id").asText());
        OutputStream out = stream("stdout", FileDescriptor.out);
        OutputStream err = stream("stderr", FileDescriptor.err);
        if (follow) {
            command.await(out, err);
        } else {
            command.copyOutput(out, err);
        }
        return 0;
    }

    /** With --json each piece is a line on stdout. */
    private OutputStream stream(String label, FileDescriptor descriptor) {
        TextDecoder decoder = new TextDecoder();
        return !api.json
                ? new FileOutputStream(descriptor)
                : new FileOutputStream(FileDescriptor.out) {
                    @Override
                    public void write(byte[] bytes, int offset, int length) throws IOException {
                        String text = decoder.decode(ByteBuffer.wrap(bytes, offset, length));
                        if (!text.isEmpty()) {
                            write((Api.object().put("stream", label).put("data", text) + "\n").getBytes(UTF_8));
                        }
                    }
                };
    }
}
