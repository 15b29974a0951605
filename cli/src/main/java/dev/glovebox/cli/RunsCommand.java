package dev.glovebox.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "runs", description = "See what a worker has run, builds included.")
final class RunsCommand {
    private static final String RUNS = "/v1/workers/{}/runs?limit={}&user={}";

    /** Names a run. */
    static final class Which {
        @Parameters(
                arity = "1..2",
                paramLabel = "[NAME] RUN",
                description = "A run's id, or a worker for its latest run.")
        List<String> names = new ArrayList<>();

        String path(Api api, String rest) throws IOException, InterruptedException {
            String id = names.getLast();
            if (names.size() == 1 && !id.matches("run_\\w{28}")) {
                id = api.get(Api.path(RUNS, id, 1, null)).at("/runs/0/id").asText();
            }
            if (id.isEmpty()) {
                throw new IOException("'" + names.getLast() + "' has no runs");
            }
            return Api.path("/v1/runs/{}", id) + rest;
        }
    }

    @Command(name = "list", aliases = "ls", description = "List them, newest first.")
    void list(
            @Mixin Api api,
            @Parameters(paramLabel = "NAME") String name,
            @Option(names = "--user", paramLabel = "USER", description = "Only those for this end user.") @Nullable
                    String user,
            @Option(names = "--limit", defaultValue = "50", paramLabel = "N", description = "Default: 50.") int limit)
            throws IOException, InterruptedException {
        api.table(
                api.all(Api.path(RUNS, name, limit, user), "runs", limit),
                "no runs",
                "id",
                "kind",
                "key",
                "status",
                "user",
                "started=/startedAt",
                "ms=/durationMs",
                "cpu ms=/activeCpuMs",
                "error=/error/code");
    }

    @Command(name = "get", description = "Show one, with its error.")
    void get(@Mixin Api api, @Mixin Which run) throws IOException, InterruptedException {
        api.show(api.get(run.path(api, "")).path("run"));
    }

    @Command(name = "logs", description = "Print what one has printed.")
    void logs(@Mixin Api api, @Mixin Which run) throws IOException, InterruptedException {
        try (InputStream logs = api.client().open(run.path(api, "/logs"))) {
            if (api.json) {
                // The server keeps about a megabyte of each.
                System.out.println(Api.object().put("logs", new String(logs.readAllBytes(), UTF_8)));
            } else {
                logs.transferTo(System.out);
            }
        }
    }

    @Command(name = "audit", description = "Print what its sandbox did and tried.")
    void audit(@Mixin Api api, @Mixin Which run) throws IOException, InterruptedException {
        api.client()
                .readLines(
                        run.path(api, "/audit"),
                        record -> System.out.println(api.json ? record.toString() : AuditCommand.line(record)));
    }
}
