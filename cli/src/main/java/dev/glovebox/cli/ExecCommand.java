package dev.glovebox.cli;

import dev.glovebox.client.CommandOptions;
import dev.glovebox.client.RemoteCommand;
import dev.glovebox.client.RemoteSandbox;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "exec",
        sortOptions = false,
        description = "Run a command in a sandbox, and exit with its exit code. Interrupting this ends it.",
        footer = {
            "",
            Foreground.EXIT_CODES,
            "",
            "Examples:",
            "  glovebox exec web -- npm test",
            "  glovebox exec --detach web -- npm run dev"
        })
final class ExecCommand implements Callable<Integer> {
    private static final int SIGTERM = 15;

    @Mixin
    private final ProgramOptions program = new ProgramOptions();

    @Option(names = "--timeout", paramLabel = "DURATION", description = "Kill it after this long, such as 30s or 5m.")
    private @Nullable Duration timeout;

    @Option(
            names = {"-d", "--detach"},
            description = "Print its id and leave it running; see 'glovebox logs'.")
    private boolean detach;

    @Option(names = "--json", description = "Print its exit code and output as JSON when it ends. It gets no input.")
    private boolean json;

    @Override
    public Integer call() throws IOException, InterruptedException {
        CommandOptions options = program.command(Map.of()).timeout(timeout);
        RemoteSandbox sandbox = Api.resume(Connections.open(), program.name);
        if (detach) {
            String id = sandbox.detach(options).id();
            System.out.println(json ? Api.object().put("id", id) : id);
            return 0;
        }
        Foreground.keepAlive(sandbox, false);

        try (Cleanup cleanup = new Cleanup()) {
            RemoteCommand command = sandbox.start(options.stdin(!json));
            cleanup.add((AutoCloseable) () -> command.kill(SIGTERM));
            if (!json) {
                return Foreground.await(command, cleanup);
            }
            RemoteSandbox.Output output = command.capture();
            int exitCode = Foreground.exitCode(output.exitCode(), output.limit());
            System.out.println(Api.object()
                    .put("exitCode", exitCode)
                    .put("stdout", output.stdout())
                    .put("stderr", output.stderr()));
            return exitCode;
        }
    }
}
