package dev.glovebox.cli;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glovebox.client.GloveboxException;
import dev.glovebox.workers.Capability;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "sync",
        description = "Watch and steer a worker's syncs.",
        subcommands = SyncCommand.State.class,
        footer = {"", "Example:", "  glovebox workers sync trigger catalog products --wait"})
final class SyncCommand {
    private static final Duration POLL = Duration.ofMillis(300);
    private static final Duration RESTART_PATIENCE = Duration.ofMinutes(1);

    @Command(name = "state", description = "See or drop what a sync keeps between runs.")
    static final class State {
        @Command(name = "get", description = "Print it.")
        void get(@Mixin Api api, @Mixin Part sync) throws IOException, InterruptedException {
            api.show(api.get(sync.path("syncs", "/state")).path("state"));
        }

        @Command(name = "reset", description = "Start the next cycle from nothing. The rows stay.")
        void reset(@Mixin Api api, @Mixin Part sync) throws IOException, InterruptedException {
            api.report(api.send("DELETE", sync.path("syncs", "/state"), null).path("sync"), "reset " + sync.key);
        }
    }

    @Command(name = "status", description = "Show the health of each.")
    void status(
            @Mixin Api api,
            @Parameters(paramLabel = "NAME") String name,
            @Parameters(arity = "0..1", paramLabel = "KEY") @Nullable String key)
            throws IOException, InterruptedException {
        api.table(
                key == null
                        ? api.get(Api.path("/v1/workers/{}/syncs", name)).path("syncs")
                        : List.of(api.get(Api.path("/v1/workers/{}/syncs/{}", name, Capability.slug(key)))
                                .path("sync")),
                "it has no syncs",
                "key",
                "status",
                "mode",
                "database",
                "pages=/cycle/pages",
                "succeeded=/succeededAt",
                "next=/nextRunAt",
                "error=/lastCycle/error/message",
                "held up=/heldUp");
    }

    @Command(name = "trigger", description = "Start a cycle now, or as soon as the one in progress has ended.")
    int trigger(
            @Mixin Api api,
            @Mixin Part sync,
            @Option(names = "--wait", description = "Until it ends, and fail if it does.") boolean wait,
            @Option(names = "--preview", description = "Print one page's changes, and store nothing.") boolean preview,
            @Option(
                            names = "--context",
                            paramLabel = "JSON",
                            description = "The state for --preview: an earlier preview's nextState.")
                    @Nullable
                    String context)
            throws IOException, InterruptedException {
        if (preview) {
            return api.run(
                    sync.path("syncs", "/preview"), Api.object().set("context", JsonInput.read("--context", context)));
        }
        if (context != null) {
            throw new IllegalArgumentException("--context needs --preview");
        }
        JsonNode started = api.send("POST", sync.path("syncs", "/trigger"), null);
        if (!wait) {
            api.report(started, "triggered cycle " + started.path("cycle"));
            return 0;
        }
        JsonNode cycle = await(api, sync, started.path("cycle").asLong());
        if (cycle.hasNonNull("error")) {
            return api.failed(cycle);
        }
        api.report(
                cycle,
                "synced: %s upserts and %s deletes in %s pages"
                        .formatted(cycle.path("upserts"), cycle.path("deletes"), cycle.path("pages")));
        return 0;
    }

    @Command(name = "pause", description = "Halt it after its current page, and start no cycle unless triggered.")
    void pause(@Mixin Api api, @Mixin Part sync) throws IOException, InterruptedException {
        api.report(api.send("POST", sync.path("syncs", "/pause"), null).path("sync"), "paused " + sync.key);
    }

    @Command(name = "resume", description = "Let it go on.")
    void resume(@Mixin Api api, @Mixin Part sync) throws IOException, InterruptedException {
        api.report(api.send("POST", sync.path("syncs", "/resume"), null).path("sync"), "resumed " + sync.key);
    }

    /** The cycle outlives a restart of the server, and so does this. */
    private static JsonNode await(Api api, Part sync, long number) throws IOException, InterruptedException {
        for (long answered = System.nanoTime(); ; Thread.sleep(POLL)) {
            JsonNode status;
            try {
                status = api.get(sync.path("syncs", "")).path("sync");
                answered = System.nanoTime();
            } catch (GloveboxException e) {
                if (!e.code().equals("unreachable") || System.nanoTime() - answered > RESTART_PATIENCE.toNanos()) {
                    throw e;
                }
                continue;
            }
            if (status.at("/lastCycle/number").asLong() >= number) {
                return status.path("lastCycle");
            }
            if (!status.hasNonNull("nextRunAt")) {
                throw new IOException("the sync was paused or disabled before its cycle ended");
            }
        }
    }
}
