package dev.glovebox.cli;

import dev.glovebox.client.SandboxOptions;
import java.io.IOException;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
        name = "fork",
        sortOptions = false,
        description = "Start a sandbox with the settings of another, and its files as they were last saved.",
        footer = {"", "Example:", "  glovebox stop web && glovebox fork web trial"})
final class ForkCommand implements Callable<Integer> {
    @Parameters(index = "0", paramLabel = "SOURCE")
    private String source = "";

    @Parameters(index = "1", arity = "0..1", paramLabel = "NAME", description = "Default: a generated one.")
    private @Nullable String name;

    @Mixin
    private final SandboxFlags flags = new SandboxFlags();

    @Mixin
    private final Api api = new Api();

    @Override
    public Integer call() throws IOException, InterruptedException {
        SandboxOptions options = flags.options(name);
        if (api.client().get(source).info().status().equals("running")) {
            Glovebox.say(
                    "'" + source
                            + "' is running, so the fork lacks what its present session has written; stop it first to get that");
        }
        SandboxFlags.announce(api, api.client().fork(source, options));
        return 0;
    }
}
