package dev.glovebox.sandboxes;

import dev.glovebox.machine.DataSize;
import dev.glovebox.machine.GuestLimits;
import dev.glovebox.store.Notice;
import dev.glovebox.store.Session;
import java.time.Duration;
import java.util.Locale;

/**
 * The operator's limits, and the words in which a sandbox that meets one is told.
 *
 * @param output what is kept of one command's output
 * @param projectDiskShare the percentage of the room on disk that one project may take
 * @param auditRetentionMillis how long an audit trail outlives its sandbox
 * @param idlePauseMillis after how long an idle sandbox is paused; 0 for never
 * @param pool how many booted sandboxes of one kind are kept ready
 */
public record Limits(
        GuestLimits guest,
        long maxTimeoutMillis,
        DataSize output,
        DataSize diskReserve,
        int projectDiskShare,
        long auditRetentionMillis,
        long idlePauseMillis,
        int pool) {
    public static final int CLONES = 64;
    public static final int CONCURRENT_COMMANDS = 256;
    static final int TERMINALS = 64;

    private static final int COMMANDS_OUTPUT_PER_SESSION = 8;

    public Duration maxTimeout() {
        return Duration.ofMillis(maxTimeoutMillis);
    }

    /** As much of it as a session or a command may have. */
    public Duration cap(Duration wanted) {
        return wanted.compareTo(maxTimeout()) < 0 ? wanted : maxTimeout();
    }

    DataSize sessionOutput() {
        return new DataSize(output.bytes() * COMMANDS_OUTPUT_PER_SESSION);
    }

    Notice memoryReached(Session session) {
        return new Notice(
                Notice.Limit.MEMORY,
                "the sandbox reached its memory limit of " + DataSize.megabytes(session.memoryMegabytes()));
    }

    Notice processesReached() {
        return new Notice(
                Notice.Limit.PROCESSES,
                "the sandbox reached its process limit of " + guest.processes() + " processes and threads");
    }

    Notice diskReached() {
        return new Notice(Notice.Limit.DISK, "the sandbox reached its disk limit of " + guest.disk());
    }

    Notice hostDiskReached() {
        return new Notice(Notice.Limit.HOST_DISK, "the host's free disk space is below its reserve of " + diskReserve);
    }

    Notice diskShareReached() {
        return new Notice(
                Notice.Limit.HOST_DISK,
                "the project has taken its share of the host's disk, " + projectDiskShare
                        + "% of the room that it could have (--project-disk-share)");
    }

    Notice outputReached() {
        return new Notice(Notice.Limit.OUTPUT, "the command reached its output limit of " + output + " and was killed");
    }

    Notice sessionOutputReached() {
        return new Notice(
                Notice.Limit.OUTPUT,
                "the session's commands together reached the output limit of " + sessionOutput()
                        + "; stop and resume the sandbox to run more");
    }

    static Notice commandTimedOut(Duration timeout) {
        return new Notice(
                Notice.Limit.COMMAND_TIMEOUT,
                "the command reached its timeout of " + words(timeout) + " and was killed");
    }

    static Notice sessionTimedOut(Duration timeout) {
        return new Notice(Notice.Limit.SESSION_TIMEOUT, "the session reached its timeout of " + words(timeout));
    }

    public static String words(Duration duration) {
        return duration.toString().substring("PT".length()).toLowerCase(Locale.ROOT);
    }
}
