package dev.glovebox.cli;

import dev.glovebox.client.SandboxOptions;
import java.io.IOException;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "fork",
        sortOptions = false,
        description =
                "Start a sandbox with the settings of another, and its files as they were last saved; or with --live, a clone of it as it runs.",
        footer = {
            "",
            "Examples:",
            "  glovebox stop web && glovebox fork web trial",
            "  glovebox fork --live --count 8 model worker"
        })
final class ForkCommand implements Callable<Integer> {
    @Parameters(index = "0", paramLabel = "SOURCE")
    private String source = "";

    @Parameters(index = "1", arity = "0..1", paramLabel = "NAME", description = "Default: a generated one.")
    private @Nullable String name;

    @Option(names = "--live", description = "Clone its running programs too, memory and all. It carries on.")
    private boolean live;

    @Option(names = "--count", paramLabel = "N", description = "With --live: make NAME-1 to NAME-N from one capture.")
    private @Nullable Integer count;

    @Mixin
    private final SandboxFlags flags = new SandboxFlags();

    @Mixin
    private final Api api = new Api();

    @Override
    public Integer call() throws IOException, InterruptedException {
        SandboxOptions options = flags.options(name);
        if (count != null) {
            if (!live) {
                throw new IllegalArgumentException("--count needs --live");
            }
            SandboxFlags.announce(api, api.client().forkLive(source, options, count));
            return 0;
        }
        if (live) {
            SandboxFlags.announce(api, api.client().forkLive(source, options));
            return 0;
        }
        if (api.client().get(source).info().status().equals("running")) {
            Glovebox.say(
                    "'" + source
                            + "' is running, so the fork lacks what its present session has written; stop it first to get that, or use --live");
        }
        SandboxFlags.announce(api, api.client().fork(source, options));
        return 0;
    }
}
