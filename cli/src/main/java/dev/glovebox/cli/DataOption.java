package dev.glovebox.cli;

import dev.glovebox.machine.DataSize;
import dev.glovebox.machine.helper.DataDirectory;
import dev.glovebox.store.StoreSettings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import picocli.CommandLine.Option;

final class DataOption {
    static final Duration SHORT_JOB = Duration.ofMinutes(2);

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

    /** Runs a job as the server's user, and returns its exit code. */
    int runJailed(Class<?> main, StoreSettings store, Object task, Duration deadline)
            throws IOException, InterruptedException {
        Installation.requireRoot();
        return Installation.jailed(main, store, DataSize.megabytes(256), true, task, false)
                .run(directory(), deadline);
    }
}
