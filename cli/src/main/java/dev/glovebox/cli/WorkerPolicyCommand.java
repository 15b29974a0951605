package dev.glovebox.cli;

import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
        name = "policy",
        description = "Set what a worker may reach. 'workers get' shows it.",
        footer = {"", "Example:", "  glovebox workers policy set weather --allow api.example.com"})
final class WorkerPolicyCommand {
    private static final String POLICY = "/v1/workers/{}/policy";

    @Command(name = "set", description = "Give it a policy of its own, from its next run on.")
    void set(@Mixin Api api, @Mixin PolicyChoice choice, @Parameters(paramLabel = "NAME") String name)
            throws IOException, InterruptedException {
        api.client().worker(name).setPolicy(choice.required());
        api.show(api.get(Api.path("/v1/workers/{}", name)).at("/worker/networkPolicy"));
    }

    @Command(name = "reset", description = "Go back to the project's default policy.")
    void reset(@Mixin Api api, @Parameters(paramLabel = "NAME") String name) throws IOException, InterruptedException {
        api.report(
                api.send("DELETE", Api.path(POLICY, name), null).path("worker"),
                name + " has the project's default policy");
    }
}
