package dev.glovebox.cli;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(name = "capabilities", description = "List a worker's capabilities, and turn them off and on.")
final class CapabilitiesCommand implements Callable<Integer> {
    private static final String ALL = "/v1/workers/{}/capabilities";

    @Mixin
    private final Api own = new Api();

    @Parameters(arity = "0..1", paramLabel = "NAME", description = "The same as 'list NAME'.")
    private @Nullable String worker;

    @Override
    public Integer call() throws IOException, InterruptedException {
        if (worker == null) {
            throw new IllegalArgumentException("name a worker");
        }
        list(own, worker);
        return 0;
    }

    @Command(name = "list", aliases = "ls", description = "List them. With --json, tools have their schemas.")
    void list(@Mixin Api api, @Parameters(paramLabel = "NAME") String name) throws IOException, InterruptedException {
        print(api, api.get(Api.path(ALL, name)));
    }

    @Command(name = "enable", description = "Let one run again.")
    void enable(@Mixin Api api, @Mixin Part part) throws IOException, InterruptedException {
        print(api, api.send("POST", part.path("capabilities", "/enable"), null));
    }

    @Command(name = "disable", description = "Keep one from running, across deploys.")
    void disable(@Mixin Api api, @Mixin Part part) throws IOException, InterruptedException {
        print(api, api.send("POST", part.path("capabilities", "/disable"), null));
    }

    private static void print(Api api, JsonNode reply) {
        api.table(reply.path("capabilities"), "", "key", "kind", "enabled", "description");
    }
}
