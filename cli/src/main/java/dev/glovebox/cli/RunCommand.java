package dev.glovebox.cli;

import static java.util.Objects.requireNonNull;

import dev.glovebox.client.GloveboxClient;
import dev.glovebox.client.GloveboxException;
import dev.glovebox.client.RemoteCommand;
import dev.glovebox.client.RemoteSandbox;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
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
            "Run one command in a new sandbox, and exit with its exit code.",
            "Uses the server in GLOVEBOX_URL and GLOVEBOX_TOKEN if there is one, otherwise starts its own."
        },
        footer = {
            "",
            "Exit codes of its own: 124 after --timeout, 125 if Glovebox failed, 126 if the command could not be started, 127 if it was not found.",
            "",
            "Examples:",
            "  glovebox run -- node -e 'console.log(process.version)'",
            "  glovebox run --copy job.py --output result.csv -- python3 job.py",
            "  glovebox run --inject 'api.example.com:Authorization=Bearer $API_KEY' -- curl https://api.example.com/me"
        })
final class RunCommand implements Callable<Integer> {
    static final int FAILED = 125;

    private static final int TIMED_OUT = 124;
    private static final int NOT_STARTED = 126;
    private static final int NOT_FOUND = 127;
    private static final int BROKEN_PIPE = 141;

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

    @Option(
            names = {"-e", "--env"},
            paramLabel = "NAME[=VALUE]",
            description = "Set a variable; with no value, pass on yours. Repeatable.")
    private final List<String> variables = new ArrayList<>();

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
        Map<String, String> environment = environment();
        String networkPolicy = policy.json(System.getenv());
        List<Transfer> copies =
                inputs.stream().map(text -> Transfer.parse("--copy", text)).toList();
        List<Transfer> results =
                outputs.stream().map(text -> Transfer.parse("--output", text)).toList();
        for (Transfer copy : copies) {
            CopyIn.check(copy);
        }
        try (cleanup) {
            GloveboxClient client = connect().client();
            String imageName = image != null && image.matches("(?i).*\\.(tar|tar\\.gz|tgz)")
                    ? upload(client, Path.of(image))
                    : image;
            RemoteSandbox sandbox = cleanup.open(() -> client.createEphemeral(imageName, environment, networkPolicy));
            keepAlive(sandbox);
            if (!copies.isEmpty()) {
                CopyIn.copy(copies, sandbox);
            }
            int exitCode = collect(results, sandbox, execute(sandbox));
            reportBlocked(client, sandbox);
            return exitCode;
        } catch (GloveboxException e) {
            cleanup.yieldToSignal();
            Glovebox.say(Glovebox.describe(e));
            return switch (e.code()) {
                case "executable_not_found" -> NOT_FOUND;
                case "command_not_started" -> NOT_STARTED;
                default -> FAILED;
            };
        }
    }

    private String upload(GloveboxClient client, Path archive) throws IOException, InterruptedException {
        try (InputStream in = SnapshotsCommand.open(archive)) {
            String name = client.importImage("run/" + UUID.randomUUID(), in);
            cleanup.add((AutoCloseable) () -> client.deleteImage(name));
            return name;
        }
    }

    private Remote connect() throws IOException {
        Optional<Remote> named = Remote.from(System.getenv());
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

    private int execute(RemoteSandbox sandbox) throws IOException, InterruptedException {
        RemoteCommand command = sandbox.start(line, true, timeout);
        CompletableFuture<Integer> exitCode = new CompletableFuture<>();
        inBackground(exitCode, () -> command.feed(new FileInputStream(FileDescriptor.in)));
        inBackground(exitCode, () -> {
            try {
                RemoteCommand.Result result =
                        command.await(cleanup.untilSignal(FileDescriptor.out), cleanup.untilSignal(FileDescriptor.err));
                exitCode.complete(result.limit().equals("command_timeout") ? TIMED_OUT : result.exitCode());
            } catch (IOException e) {
                if (!"Broken pipe".equals(e.getMessage())) {
                    throw e;
                }
                exitCode.complete(BROKEN_PIPE);
            }
        });
        try {
            int code = exitCode.get();
            cleanup.yieldToSignal();
            return code;
        } catch (ExecutionException e) {
            throw e.getCause() instanceof IOException cause ? cause : new IOException(e.getCause());
        }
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
        CopyOut out = new CopyOut(sandbox);
        boolean whole = true;
        for (Transfer result : results) {
            try {
                out.copy(result);
            } catch (IOException | InvalidPathException e) {
                Glovebox.say(Glovebox.describe(e));
                whole = false;
            }
        }
        return exitCode == 0 && !whole ? FAILED : exitCode;
    }

    /** The session stays short, so that it ends by itself soon after this process is killed. */
    private static void keepAlive(RemoteSandbox sandbox) {
        Duration step = sandbox.timeout().dividedBy(5);
        inBackground(new CompletableFuture<>(), () -> {
            for (Duration owed = step; ; owed = owed.plus(step)) {
                Thread.sleep(step);
                try {
                    sandbox.extendTimeout(owed);
                    owed = Duration.ZERO;
                } catch (GloveboxException _) {
                    // If it goes on failing, the command is told of the session's timeout.
                }
            }
        });
    }

    private Map<String, String> environment() {
        Map<String, String> environment = new LinkedHashMap<>();
        for (String variable : variables) {
            int equals = variable.indexOf('=');
            String value = equals < 0 ? System.getenv(variable) : variable.substring(equals + 1);
            if (value == null) {
                throw new IllegalArgumentException("--env " + variable + " has no value, and no such variable is set");
            }
            environment.put(equals < 0 ? variable : variable.substring(0, equals), value);
        }
        return environment;
    }

    private interface Job {
        void run() throws IOException, InterruptedException;
    }

    private static void inBackground(CompletableFuture<?> failures, Job job) {
        Thread.ofPlatform().daemon().start(() -> {
            try {
                job.run();
            } catch (IOException | InterruptedException | RuntimeException e) {
                failures.completeExceptionally(e);
            }
        });
    }
}
