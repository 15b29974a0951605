package dev.glovebox.cli;

import java.io.IOException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "policy",
        description = "Set what a worker may reach. 'workers get' shows it.",
        footer = {"", "Example:", "  glovebox workers policy set weather --allow api.example.com"})
final class WorkerPolicyCommand {
    private static final String POLICY = "/v1/workers/{}/policy";

    @Command(name = "set", description = "Give it a policy of its own, from its next run on.")
    void set(
            @Mixin Api api,
            @Mixin PolicyOptions flags,
            @Parameters(paramLabel = "NAME") String name,
            @Option(names = "--file", paramLabel = "FILE", description = "The policy as JSON, in place of those flags.")
                    @Nullable
                    Path file)
            throws IOException, InterruptedException {
        if (file != null && flags.isGiven()) {
            throw new IllegalArgumentException("give --file or the other flags, not both");
        }
        api.show(api.send(
                        "PUT",
                        Api.path(POLICY, name),
                        JsonInput.read("the policy", file != null ? "@" + file : flags.json(System.getenv())))
                .at("/worker/networkPolicy"));
    }

    @Command(name = "reset", description = "Go back to the project's default policy.")
    void reset(@Mixin Api api, @Parameters(paramLabel = "NAME") String name) throws IOException, InterruptedException {
        api.report(
                api.send("DELETE", Api.path(POLICY, name), null).path("worker"),
                name + " has the project's default policy");
    }
}
