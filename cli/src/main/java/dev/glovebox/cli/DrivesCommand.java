package dev.glovebox.cli;

import dev.glovebox.client.Drives;
import dev.glovebox.machine.DataSize;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "drives",
        description = "Keep disks that outlive the sandboxes that mount them.",
        footer = {
            "",
            "Example:",
            "  glovebox drives create cache --size 20G",
            "  glovebox create build --mount cache:/cache"
        })
final class DrivesCommand {
    @Command(name = "list", aliases = "ls", description = "List them.")
    void list(@Mixin Api api) throws IOException, InterruptedException {
        api.table(
                api.client().drives().list().stream().map(Drives.Drive::json).toList(),
                "no drives",
                "name",
                "size=/maxSizeBytes",
                "writer=/currentSandboxName",
                "created=/createdAt");
    }

    @Command(name = "create", description = "Make one, unless it is there.")
    void create(
            @Mixin Api api,
            @Parameters(paramLabel = "NAME") String name,
            @Option(names = "--size", paramLabel = "SIZE", description = "The most that it can hold. Default: 1T.")
                    @Nullable
                    DataSize size)
            throws IOException, InterruptedException {
        api.report(
                api.client()
                        .drives()
                        .getOrCreate(name, size == null ? null : size.bytes())
                        .json(),
                "drive " + name + " is ready");
    }

    @Command(name = "fork", description = "Copy one, at once and in no more room.")
    void fork(
            @Mixin Api api,
            @Parameters(paramLabel = "SOURCE") String source,
            @Parameters(paramLabel = "NAME") String name)
            throws IOException, InterruptedException {
        api.report(api.client().drives().fork(source, name).json(), "drive " + name + " is ready");
    }

    @Command(
            name = "rm",
            aliases = {"remove", "delete"},
            description = "Delete some.")
    int remove(@Mixin Api api, @Parameters(arity = "1..*", paramLabel = "NAME") List<String> names)
            throws InterruptedException {
        return api.each(
                names, "deleted", name -> api.client().drives().delete(name).json());
    }
}
