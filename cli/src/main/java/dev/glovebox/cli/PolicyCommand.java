package dev.glovebox.cli;

import dev.glovebox.client.SandboxOptions;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
        name = "policy",
        description = "See and change what a sandbox may reach.",
        footer = {"", "Example:", "  glovebox policy set web --allow api.example.com"})
final class PolicyCommand {
    @Command(name = "get", aliases = "show", description = "Print its policy, without the values of any headers.")
    void get(@Mixin Api api, @Parameters(paramLabel = "NAME") String name) throws IOException, InterruptedException {
        api.show(api.client().get(name).info().json().path("networkPolicy"));
    }

    @Command(
            name = "set",
            description = "Replace its policy, at once. Connections that the new one does not allow are cut.")
    void set(@Mixin Api api, @Mixin PolicyChoice choice, @Parameters(paramLabel = "NAME") String name)
            throws IOException, InterruptedException {
        SandboxOptions change = new SandboxOptions().policy(choice.required());
        api.show(api.client().get(name).update(change).info().json().path("networkPolicy"));
    }

    @Command(
            name = "suggest",
            description = "Print, as JSON, the tightest policy that allows all that a sandbox has reached.",
            footer = {"", "Example:", "  glovebox policy suggest web > policy.json"})
    int suggest(
            @Parameters(paramLabel = "NAME", description = "The sandbox, which may have been deleted since.")
                    String name)
            throws IOException, InterruptedException {
        Destinations destinations = new Destinations();
        Connections.open().readAudit(name, false, destinations);
        System.out.println(destinations.policy().toPrettyString());
        destinations.refusals().forEach(refusal -> Glovebox.say("left out: " + refusal.replaceFirst(";.*", "")));
        destinations
                .withRules()
                .forEach(domain ->
                        Glovebox.say("add the rules for " + domain + " again: as printed, it is allowed without them"));
        if (destinations.hasGaps()) {
            Glovebox.say("some records are no longer kept, so a destination may be missing");
        }
        return 0;
    }
}
