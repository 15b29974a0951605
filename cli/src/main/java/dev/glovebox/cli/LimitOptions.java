package dev.glovebox.cli;

import dev.glovebox.machine.DataSize;
import dev.glovebox.machine.GuestLimits;
import dev.glovebox.machine.helper.Capacity;
import dev.glovebox.sandboxes.Limits;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The limits that an operator can set on a server. */
final class LimitOptions {
    @Option(
            names = "--max-vcpus",
            paramLabel = "N",
            description = "For one sandbox, with 2 GiB of memory for each. Default: 32.")
    int vcpus = 32;

    @Option(
            names = "--max-processes",
            paramLabel = "N",
            description = "Processes and threads in one sandbox. Default: 1024.")
    int processes = 1024;

    @Option(
            names = "--disk-size",
            paramLabel = "SIZE",
            description = "The sparse disk of each new sandbox. Default: 32G.")
    DataSize disk = DataSize.parse("32G");

    @Option(names = "--max-timeout", paramLabel = "DURATION", description = "For a session or a command. Default: 24h.")
    Duration timeout = Duration.ofDays(1);

    @Option(
            names = "--max-output",
            paramLabel = "SIZE",
            description = "Output kept of one command, which is killed when it writes more. Default: 256M.")
    DataSize output = DataSize.parse("256M");

    @Option(names = "--max-sandboxes", paramLabel = "N", description = "Running at once. Default: 2000.")
    int sandboxes = 2000;

    @Option(
            names = "--memory-reserve",
            paramLabel = "SIZE",
            description = "Host memory that sandboxes may not take. Default: 512M.")
    DataSize memoryReserve = DataSize.parse("512M");

    @Option(
            names = "--disk-reserve",
            paramLabel = "SIZE",
            description = "Free host disk below which new work is refused. Default: 2G.")
    DataSize diskReserve = DataSize.parse("2G");

    @Option(
            names = "--project-disk-share",
            paramLabel = "PERCENT",
            description = "How much of the room on disk one project may take. Default: 80.")
    int projectDiskShare = 80;

    @Option(
            names = "--memory-overcommit",
            paramLabel = "RATIO",
            description = "How many times the host's memory running sandboxes may be promised. Default: 64.")
    double memoryOvercommit = 64;

    @Option(names = "--disk-overcommit", paramLabel = "RATIO", description = "The same for its disk. Default: 256.")
    double diskOvercommit = 256;

    @Option(
            names = "--audit-retention",
            paramLabel = "DURATION",
            description = "How long an audit trail outlives its sandbox. Default: 7d.")
    Duration auditRetention = Duration.ofDays(7);

    @Option(
            names = "--idle-pause",
            paramLabel = "DURATION",
            description =
                    "Move a sandbox to disk when it has had no CPU use, connection or caller for this long. Default: never.")
    @Nullable
    Duration idlePause;

    @Option(
            names = "--templates",
            paramLabel = "N",
            description = "How many booted memory templates microVMs may start from, or 0 to boot each. Default: 16.")
    int templates = 16;

    @Option(
            names = "--pool",
            paramLabel = "N",
            description =
                    "How many booted, unused sandboxes to keep ready for each image, snapshot or worker in demand, or 0 for none. Default: 8.")
    int pool = 8;

    @Option(names = "--heap", paramLabel = "SIZE", description = "The server's Java heap. Default: 512M.")
    DataSize heap = DataSize.parse("512M");

    Limits limits() {
        within("--max-vcpus", vcpus, 1, 254);
        within("--max-processes", processes, 16, 1_000_000);
        within("--disk-size", disk, "64M", "8T");
        within("--max-output", output, "64K", "1T");
        within("--heap", heap, "64M", "1T");
        within("--project-disk-share", projectDiskShare, 1, 100);
        within("--pool", pool, 0, 10_000);
        if (idlePause != null && idlePause.toSeconds() < 1) {
            throw new IllegalArgumentException("--idle-pause must be at least 1s");
        }
        return new Limits(
                new GuestLimits(vcpus, processes, disk),
                timeout.toMillis(),
                output,
                diskReserve,
                projectDiskShare,
                auditRetention.toMillis(),
                idlePause == null ? 0 : idlePause.toMillis(),
                pool);
    }

    Capacity capacity() {
        within("--max-sandboxes", sandboxes, 1, 1_000_000);
        within("--templates", templates, 0, 1000);
        if (!(memoryOvercommit > 0 && diskOvercommit > 0)) {
            throw new IllegalArgumentException("--memory-overcommit and --disk-overcommit must be more than zero");
        }
        return new Capacity(memoryReserve, diskReserve, memoryOvercommit, diskOvercommit, sandboxes, templates);
    }

    static void within(String flag, int value, int least, int most) {
        if (value < least || value > most) {
            throw new IllegalArgumentException("%s must be from %d to %d".formatted(flag, least, most));
        }
    }

    static void within(String flag, DataSize value, String least, String most) {
        if (value.bytes() < DataSize.parse(least).bytes()
                || value.bytes() > DataSize.parse(most).bytes()) {
            throw new IllegalArgumentException("%s must be from %s to %s, not %s".formatted(flag, least, most, value));
        }
    }
}
