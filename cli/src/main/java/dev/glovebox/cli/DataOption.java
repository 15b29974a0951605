package dev.glovebox.cli;

import dev.glovebox.machine.helper.DataDirectory;
import java.nio.file.Path;
import picocli.CommandLine.Option;

final class DataOption {
    @Option(
            names = "--data-dir",
            paramLabel = "DIR",
            description = "Where the database, disks and output are kept. Default: /var/lib/glovebox.")
    Path path = Path.of("/var/lib/glovebox");

    DataDirectory directory() {
        return new DataDirectory(path.toAbsolutePath());
    }
}
