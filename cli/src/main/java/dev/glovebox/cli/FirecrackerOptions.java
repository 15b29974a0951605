package dev.glovebox.cli;

import dev.glovebox.machine.DataSize;
import dev.glovebox.machine.drivers.FirecrackerSettings;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The settings that only the Firecracker driver has. */
final class FirecrackerOptions {
    @Option(
            names = "--firecracker-dir",
            paramLabel = "DIR",
            description = "Where firecracker and jailer are. Default: the installed release, or else the host's own.")
    @Nullable
    Path directory;

    @Option(names = "--firecracker-mirror", paramLabel = "URL", description = "A mirror of Firecracker's releases.")
    String mirror = "";

    @Option(
            names = "--firecracker-disk-rate",
            paramLabel = "SIZE",
            description = "Each second, for each disk of a guest. Default: 1G.")
    DataSize diskRate = DataSize.parse("1G");

    @Option(
            names = "--firecracker-disk-operations",
            paramLabel = "N",
            description = "The same, in requests. Default: 50000.")
    int diskOperations = 50_000;

    @Option(
            names = "--firecracker-link-rate",
            paramLabel = "SIZE",
            description = "Each second, in each direction, for a guest's network and for its agent. Default: 1G.")
    DataSize linkRate = DataSize.parse("1G");

    FirecrackerSettings settings() {
        // To Firecracker, 0 means no limit.
        LimitOptions.within("--firecracker-disk-rate", diskRate, "1M", "1T");
        LimitOptions.within("--firecracker-disk-operations", diskOperations, 100, 100_000_000);
        LimitOptions.within("--firecracker-link-rate", linkRate, "1M", "1T");
        return new FirecrackerSettings(directory, mirror, diskRate, diskOperations, linkRate);
    }
}
