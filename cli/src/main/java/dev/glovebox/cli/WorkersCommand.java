package dev.glovebox.cli;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glovebox.workers.Builds;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.PathMatcher;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "workers",
        description = "Deploy and run workers, on the server in GLOVEBOX_URL and GLOVEBOX_TOKEN.",
        footer = {
            "",
            "Example:",
            "  glovebox workers new hello",
            "  glovebox workers deploy hello --name hello",
            "  glovebox workers exec hello greet -d '{\"name\": \"world\"}'"
        },
        subcommands = {
            CapabilitiesCommand.class,
            VariablesCommand.class,
            WorkerPolicyCommand.class,
            OAuthCommand.class,
            RunsCommand.class,
            SyncCommand.class,
            RowsCommand.class,
            DatabasesCommand.class,
            ScheduleCommand.class,
            WebhooksCommand.class
        })
final class WorkersCommand {
    private static final String WORKER = "/v1/workers/{}";

    @Command(name = "new", description = "Make a folder with a worker that has one tool and no dependencies.")
    void create(@Mixin Api api, @Parameters(paramLabel = "DIR") Path directory) throws IOException {
        try (Stream<Path> present = Files.list(Files.createDirectories(directory));
                InputStream template = requireNonNull(WorkersCommand.class.getResourceAsStream("index.ts"))) {
            if (present.anyMatch(file -> !file.getFileName().toString().startsWith("."))) {
                throw new IOException(directory + " is not empty");
            }
            Files.copy(template, directory.resolve("index.ts"));
        }
        api.report(
                Api.object().put("directory", directory.toString()),
                "wrote %s; deploy it with 'glovebox workers deploy %s'"
                        .formatted(directory.resolve("index.ts"), directory));
    }

    @Command(
            name = "deploy",
            description =
                    "Build a folder in a sandbox, and serve it if that works. It leaves out node_modules, .git, .env and .npmrc.")
    int deploy(
            @Mixin Api api,
            @Parameters(arity = "0..1", defaultValue = ".", paramLabel = "DIR") Path given,
            @Option(names = "--name", paramLabel = "NAME", description = "Default: the folder's.") @Nullable
                    String name,
            @Option(
                            names = "--timeout",
                            paramLabel = "DURATION",
                            description = "For each run, from now on. At most, and at first, 5m.")
                    @Nullable
                    Duration timeout)
            throws IOException, InterruptedException {
        Path directory = given.toRealPath();
        if (!Files.isDirectory(directory)) {
            throw new IOException(given + " is not a directory");
        }
        List<PathMatcher> leftOut = Builds.LEFT_OUT.stream()
                .map(glob -> directory.getFileSystem().getPathMatcher("glob:" + glob))
                .toList();
        String path = Api.path(
                WORKER + "/deploy?timeout={}",
                requireNonNullElse(name, directory.getFileName()),
                timeout == null ? null : timeout.toMillis());
        JsonNode outcome = Tarball.send(
                tar -> tar.add(
                        directory, ".", file -> leftOut.stream().noneMatch(glob -> glob.matches(file.getFileName()))),
                true,
                CopyProgress.silent(),
                archive -> api.client().follow(path, archive, System.err::print));
        if (outcome.has("error")) {
            if (!api.json && outcome.at("/error/code").asText().equals("build_failed")) {
                // Its log has just been shown.
                outcome.withObjectProperty("error")
                        .put(
                                "message",
                                outcome.at("/error/message")
                                        .asText()
                                        .replaceFirst("(?s):\n.*?( \\(a build reaches only .*)?$", "$1"));
            }
            return api.failed(outcome);
        }
        outcome.path("notes").forEach(note -> Glovebox.say(note.asText()));
        api.report(
                outcome,
                "%s is serving version %s"
                        .formatted(outcome.at("/worker/name").asText(), outcome.at("/worker/version")));
        if (!api.json) {
            api.table(outcome.path("capabilities"), "", "key", "kind", "description");
        }
        return 0;
    }

    @Command(
            name = "exec",
            description = "Call a tool or an automation. The result is JSON on stdout, and the logs go to stderr.",
            footer = {"", "Example:", "  glovebox workers exec hello greet -d '{\"name\": \"world\"}'"})
    int exec(
            @Mixin Api api,
            @Mixin RunOptions options,
            @Parameters(paramLabel = "NAME") String name,
            @Parameters(paramLabel = "KEY") String key)
            throws IOException, InterruptedException {
        return options.run(api, name, key);
    }

    @Command(name = "list", aliases = "ls", description = "List the project's workers.")
    void list(@Mixin Api api) throws IOException, InterruptedException {
        api.table(
                api.get("/v1/workers").path("workers"),
                "no workers yet; 'glovebox workers new DIR' starts one",
                "name",
                "version",
                "updated=/updatedAt");
    }

    @Command(name = "get", description = "Show a worker, with its versions and its network policy.")
    void get(@Mixin Api api, @Parameters(paramLabel = "NAME") String name) throws IOException, InterruptedException {
        api.show(api.get(Api.path(WORKER, name)).path("worker"));
    }

    @Command(name = "rollback", description = "Serve another version that is still kept.")
    void rollBack(
            @Mixin Api api,
            @Parameters(paramLabel = "NAME") String name,
            @Parameters(
                            arity = "0..1",
                            paramLabel = "VERSION",
                            description = "Default: the one before that which serves.")
                    @Nullable
                    Integer version)
            throws IOException, InterruptedException {
        JsonNode worker = api.send(
                        "POST",
                        Api.path(WORKER + "/rollback", name),
                        Api.object().put("version", version))
                .path("worker");
        api.report(worker, name + " is serving version " + worker.path("version"));
    }

    @Command(
            name = "delete",
            aliases = "rm",
            description = "Delete a worker, with its versions, variables and rows. Its runs are kept.")
    void delete(@Mixin Api api, @Parameters(paramLabel = "NAME") String name) throws IOException, InterruptedException {
        api.report(api.send("DELETE", Api.path(WORKER, name), null).path("worker"), "deleted " + name);
    }
}
