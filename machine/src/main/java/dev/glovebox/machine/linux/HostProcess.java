package dev.glovebox.machine.linux;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;

/** A process on the host, held by a pidfd, so that no call can reach another process that got its pid later. */
public final class HostProcess implements AutoCloseable {
    public static final int SIGKILL = 9;
    public static final int SIGTERM = 15;

    private static final int SYS_PIDFD_SEND_SIGNAL = 424;
    private static final int SYS_PIDFD_OPEN = 434;
    private static final int POLLIN = 1;
    private static final int ESRCH = 3;

    /** What identifies a process across a restart of the helper, within one boot of the host. */
    public record Identity(int pid, long startTicks) {
        public boolean hasBeenKilled() throws IOException {
            return Files.readAllLines(Path.of("/proc/" + pid + "/status"), ISO_8859_1).stream()
                    .filter(line -> line.startsWith("ShdPnd:"))
                    .anyMatch(line ->
                            new BigInteger(line.substring("ShdPnd:".length()).strip(), 16).testBit(SIGKILL - 1));
        }
    }

    private final int pid;
    private final Descriptor handle;
    private volatile int exitCode = -1;

    private HostProcess(int pid, Descriptor handle) {
        this.pid = pid;
        this.handle = handle;
    }

    static HostProcess child(int pid) throws ErrnoException {
        return new HostProcess(
                pid, new Descriptor(Libc.call("watch process " + pid, "syscall", SYS_PIDFD_OPEN, pid, 0)));
    }

    public static Optional<HostProcess> find(int pid) throws ErrnoException {
        try {
            return Optional.of(child(pid));
        } catch (ErrnoException e) {
            if (e.errno() == ESRCH || !Files.exists(Path.of("/proc/" + pid))) {
                return Optional.empty();
            }
            throw e;
        }
    }

    public static Optional<HostProcess> find(Identity identity) throws ErrnoException {
        Optional<HostProcess> found = find(identity.pid());
        if (found.isPresent() && !found.get().identity().equals(identity)) {
            found.get().close();
            return Optional.empty();
        }
        return found;
    }

    public int pid() {
        return pid;
    }

    public Identity identity() {
        try {
            String status = Files.readString(Path.of("/proc/" + pid + "/stat"), ISO_8859_1);
            return new Identity(
                    pid,
                    Long.parseLong(status.substring(status.lastIndexOf(')') + 2).split(" ", -1)[19]));
        } catch (IOException gone) {
            return new Identity(pid, -1);
        }
    }

    Descriptor handle() {
        return handle;
    }

    /** Does nothing if the process has ended. */
    public void signal(int signal) {
        Libc.callUnchecked("syscall", SYS_PIDFD_SEND_SIGNAL, handle, signal, 0, 0);
    }

    public boolean awaitExit(Duration timeout) throws ErrnoException {
        try (Arena arena = Arena.ofConfined()) {
            return Libc.call(
                            "wait for a process",
                            "poll",
                            arena.allocateFrom(JAVA_INT, handle.number(), POLLIN),
                            1,
                            timeout.toMillis())
                    > 0;
        }
    }

    void ended(int code) {
        exitCode = code;
    }

    /** Waits, killing it at the deadline, and lets go of it. Returns 128 + n after signal n; -1 if it is no child of ours. */
    public int finish(Duration deadline) throws ErrnoException {
        try (handle) {
            if (!awaitExit(deadline)) {
                signal(SIGKILL);
                awaitExit(Duration.ofSeconds(30));
            }
            Reaper.collect(pid);
            return exitCode;
        }
    }

    @Override
    public void close() {
        handle.close();
    }
}
