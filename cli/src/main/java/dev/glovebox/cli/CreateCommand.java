package dev.glovebox.cli;

import dev.glovebox.client.SandboxOptions;
import java.io.IOException;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "create",
        sortOptions = false,
        description =
                "Start a sandbox, and print its name. With no flag for its network it has the project's default policy.",
        footer = {
            "",
            "Examples:",
            "  glovebox create web --port 3000 --timeout 30m --allow '*.example.com'",
            "  glovebox create --vcpus 1 --memory 512M --ephemeral --deny-all"
        })
final class CreateCommand implements Callable<Integer> {
    @Parameters(arity = "0..1", paramLabel = "NAME", description = "Default: a generated one.")
    private @Nullable String name;

    @Option(names = "--name", paramLabel = "NAME", description = "The same.")
    private @Nullable String named;

    @Option(
            names = "--image",
            paramLabel = "NAME",
            description =
                    "One of 'glovebox images list', an imported one, or a registry's by its full name. Default: universal.")
    private @Nullable String image;

    @Option(names = "--snapshot", paramLabel = "ID", description = "Start from this snapshot.")
    private @Nullable String snapshot;

    @Mixin
    private final SandboxFlags flags = new SandboxFlags();

    @Mixin
    private final Api api = new Api();

    @Override
    public Integer call() throws IOException, InterruptedException {
        SandboxOptions options = flags.options(named != null ? named : name);
        Optional.ofNullable(image).ifPresent(options::image);
        Optional.ofNullable(snapshot).ifPresent(options::snapshot);
        SandboxFlags.announce(api, api.client().create(options));
        return 0;
    }
}
