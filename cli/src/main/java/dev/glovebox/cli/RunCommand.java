package dev.glovebox.cli;

import static java.util.Objects.requireNonNull;

import dev.glovebox.client.Endpoint;
import dev.glovebox.client.GloveboxClient;
import dev.glovebox.client.GloveboxException;
import dev.glovebox.client.RemoteSandbox;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "run",
        sortOptions = false,
        description = {
            "Run one command in a new sandbox, by default with no network, and exit with its exit code.",
            "Uses the server in GLOVEBOX_URL and GLOVEBOX_TOKEN if there is one, otherwise starts its own."
        },
        footer = {
            "",
            Foreground.EXIT_CODES,
            "",
            "Examples:",
            "  glovebox run -- node -e 'console.log(process.version)'",
            "  glovebox run --copy job.py --output result.csv -- python3 job.py",
            "  glovebox run --inject 'api.example.com:Authorization=Bearer $API_KEY' -- curl https://api.example.com/me"
        })
final class RunCommand implements Callable<Integer> {

    @Option(
            names = "--image",
            paramLabel = "NAME",
            description =
                    "One of 'glovebox images list', a registry's image by its full name, or an image archive (*.tar). Default: universal.")
    private @Nullable String image;

    @Option(
            names = "--timeout",
            paramLabel = "DURATION",
            description = "Kill the command after this long, such as 30s or 5m. Default: the server's longest session.")
    private @Nullable Duration timeout;

    @Mixin
    private final VariableOptions variables = new VariableOptions();

    @Option(
            names = "--copy",
            paramLabel = "SRC[:DEST]",
            description = "Copy a file or directory in first; '.' is the current directory's content. Repeatable.")
    private final List<String> inputs = new ArrayList<>();

    @Option(
            names = "--output",
            paramLabel = "PATH[:DEST]",
            description = "Copy a file or directory out afterwards, by default into the current directory. Repeatable.")
    private final List<String> outputs = new ArrayList<>();

    @Mixin
    private final PolicyOptions policy = new PolicyOptions();

    @Option(
            names = "--isolation",
            paramLabel = "KIND",
            description = "For its own server: auto, gvisor, qemu or qemu-emulated.")
    @Nullable
    String isolation;

    @Option(names = "--cache-dir", paramLabel = "DIR", description = "For its own server: where images are built.")
    private @Nullable String cache;

    /** For its own server. */
    @Mixin
    final NetworkOptions network = new NetworkOptions();

    @Mixin
    private final ConfigOption config = new ConfigOption();

    @Parameters(
            paramLabel = "COMMAND",
            arity = "1..*",
            description = "The program and its arguments. No shell is involved.")
    private final List<String> line = new ArrayList<>();

    @CommandLine.Spec
    private CommandLine.Model.@Nullable CommandSpec spec;

    private final Cleanup cleanup = new Cleanup();

    @Override
    public Integer call() throws IOException, InterruptedException {
        Map<String, String> environment = variables.values();
        String networkPolicy = policy.json(System.getenv());
        List<Transfer> copies =
                inputs.stream().map(text -> Transfer.parse("--copy", text)).toList();
        List<Transfer> results =
                outputs.stream().map(text -> Transfer.parse("--output", text)).toList();
        for (Transfer copy : copies) {
            CopyIn.check(copy);
        }
        try (cleanup) {
            GloveboxClient client = Connections.open(connect());
            String imageName = image != null && image.matches("(?i).*\\.(tar|tar\\.gz|tgz)")
                    ? upload(client, Path.of(image))
                    : image;
            RemoteSandbox sandbox = cleanup.open(() -> client.createEphemeral(imageName, environment, networkPolicy));
            Foreground.keepAlive(sandbox, true);
            if (!copies.isEmpty()) {
                CopyIn.copy(copies, sandbox, CopyProgress.silent());
            }
            int exitCode = collect(results, sandbox, Foreground.await(sandbox.start(line, true, timeout), cleanup));
            reportBlocked(client, sandbox);
            return exitCode;
        } catch (GloveboxException e) {
            cleanup.yieldToSignal();
            throw e;
        }
    }

    private String upload(GloveboxClient client, Path archive) throws IOException, InterruptedException {
        try (InputStream in = SnapshotsCommand.open(archive)) {
            String name = client.importImage("run/" + UUID.randomUUID(), in);
            cleanup.add((AutoCloseable) () -> client.deleteImage(name));
            return name;
        }
    }

    private Endpoint connect() throws IOException {
        Optional<Endpoint> named = Endpoint.from(System.getenv());
        List<CommandLine.Model.OptionSpec> forOwnServer =
                requireNonNull(spec).commandLine().getParseResult().matchedOptionsSet().stream()
                        .filter(option -> option.longestName().equals("--isolation")
                                || requireNonNull(requireNonNull(spec).mixins().get("network"))
                                        .options()
                                        .contains(option))
                        .toList();
        if (named.isPresent()) {
            // Going on would run the command behind another boundary than the one that was asked for.
            if (!forOwnServer.isEmpty()) {
                throw new IOException(forOwnServer.getFirst().longestName()
                        + " is for an embedded server; the one in GLOVEBOX_URL chooses its own");
            }
            return named.get();
        }
        List<String> options = new ArrayList<>();
        BiConsumer<String, @Nullable Object> pass =
                (flag, value) -> options.addAll(value == null ? List.of() : List.of(flag + "=" + value));
        forOwnServer.forEach(
                option -> option.originalStringValues().forEach(value -> pass.accept(option.longestName(), value)));
        pass.accept("--cache-dir", cache);
        pass.accept("--config", config.file);
        return cleanup.add(new EmbeddedServer(options)).awaitReady();
    }

    private static void reportBlocked(GloveboxClient client, RemoteSandbox sandbox) throws InterruptedException {
        Destinations destinations = new Destinations();
        try {
            client.readAudit(sandbox.name(), false, destinations);
        } catch (IOException _) {
            // A token may be allowed to run commands and not to read. The command's result stands.
        }
        destinations.refusals().forEach(Glovebox::say);
    }

    /** Outputs are copied after a failure too, and a missing one does not hide the command's own exit code. */
    private static int collect(List<Transfer> results, RemoteSandbox sandbox, int exitCode)
            throws InterruptedException {
        CopyOut out = new CopyOut(sandbox, CopyProgress.silent());
        boolean whole = true;
        for (Transfer result : results) {
            try {
                out.copy(result);
            } catch (IOException | InvalidPathException e) {
                Glovebox.say(Glovebox.describe(e));
                whole = false;
            }
        }
        return exitCode == 0 && !whole ? Foreground.FAILED : exitCode;
    }
}
