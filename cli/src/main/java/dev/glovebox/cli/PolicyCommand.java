package dev.glovebox.cli;

import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(name = "policy", description = "Work with network policies, on the server in GLOVEBOX_URL and GLOVEBOX_TOKEN.")
final class PolicyCommand {
    @Command(
            name = "suggest",
            description = "Print, as JSON, the tightest policy that allows all that a sandbox has reached.",
            footer = {"", "Example:", "  glovebox policy suggest web > policy.json"})
    int suggest(
            @Parameters(paramLabel = "NAME", description = "The sandbox, which may have been deleted since.")
                    String name)
            throws IOException, InterruptedException {
        Destinations destinations = new Destinations();
        Remote.required().client().readAudit(name, false, destinations);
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
