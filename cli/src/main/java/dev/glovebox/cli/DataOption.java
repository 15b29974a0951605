package dev.glovebox.cli;

import dev.glovebox.machine.DataSize;
import dev.glovebox.machine.helper.DataDirectory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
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

    DataOption existing() throws IOException {
        if (!Files.exists(path.resolve("server"))) {
            throw new IOException(path + " is not a Glovebox data directory; name one with --data-dir");
        }
        return this;
    }

    /** Runs a short job as the server's user, and returns its exit code. */
    int runJailed(Class<?> main, Object task) throws IOException, InterruptedException {
        Installation.requireRoot();
        return Installation.jailed(main, DataSize.megabytes(256), true, task, false)
                .run(directory(), Duration.ofMinutes(2));
    }
}
