package dev.glovebox.machine.linux;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.glovebox.machine.DataSize;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.Arrays;
import java.util.BitSet;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Facts about, and settings of, this host and process. */
public final class Host {
    private static final int CPU_SET_BYTES = 512;

    private Host() {}

    public static boolean isRoot() {
        return Libc.callUnchecked("geteuid") == 0;
    }

    /** What the helper makes must be readable inside guests and jails, whatever umask it was started with. */
    public static void resetUmask() {
        Libc.callUnchecked("umask", 022);
    }

    public static String bootId() throws IOException {
        return Files.readAllLines(Path.of("/proc/sys/kernel/random/boot_id")).getFirst();
    }

    public static DataSize totalMemory() throws IOException {
        return new DataSize(number(Path.of("/proc/meminfo"), "MemTotal:") * 1024);
    }

    public static DataSize availableMemory() throws IOException {
        return new DataSize(number(Path.of("/proc/meminfo"), "MemAvailable:") * 1024);
    }

    /** The whole number after a label that starts a line of a kernel file; 0 if there is none. */
    public static long number(Path file, String label) throws IOException {
        // Not readString, whose first read is of one byte: a sysctl gives nothing on a second.
        String text = String.join("\n", Files.readAllLines(file));
        Matcher matcher = Pattern.compile("(?m)^" + Pattern.quote(label) + "[\\s:]*(\\d+)")
                .matcher(text);
        return matcher.find() ? Long.parseLong(matcher.group(1)) : 0;
    }

    /** What a sparse file really takes. */
    public static long allocatedBytes(Path file) throws ErrnoException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment status = arena.allocate(256, 8);
            Libc.call("measure " + file, "stat", file, status);
            return status.get(JAVA_LONG, 64) * 512;
        }
    }

    /** Whether the directory's filesystem has that many free inodes, and as many free blocks. */
    public static boolean hasRoomFor(Path directory, int files) throws ErrnoException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment status = arena.allocate(256, 8);
            Libc.call("measure " + directory, "statfs", directory, status);
            return status.get(JAVA_LONG, 32) >= files && status.get(JAVA_LONG, 48) >= files;
        }
    }

    /** The CPUs on which the calling thread may run. */
    public static BitSet cpus() throws ErrnoException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment set = arena.allocate(CPU_SET_BYTES, 8);
            Libc.call("read the CPU affinity", "sched_getaffinity", 0, CPU_SET_BYTES, set);
            return BitSet.valueOf(set.toArray(JAVA_BYTE));
        }
    }

    /** Thread 0 is the caller. A thread that has ended is passed over. */
    public static void setCpus(int thread, BitSet cpus) {
        try (Arena arena = Arena.ofConfined()) {
            Libc.callUnchecked(
                    "sched_setaffinity",
                    thread,
                    CPU_SET_BYTES,
                    arena.allocateFrom(JAVA_BYTE, Arrays.copyOf(cpus.toByteArray(), CPU_SET_BYTES)));
        }
    }

    /** Makes a directory that only root can enter, or checks that an existing one is root's. */
    public static Path privateDirectory(Path directory) throws IOException {
        Files.createDirectories(directory);
        if (!Files.getAttribute(directory, "unix:uid", NOFOLLOW_LINKS).equals(0)) {
            throw new IOException(directory + " must belong to root, because root runs and mounts what is in it");
        }
        return Files.setPosixFilePermissions(directory, PosixFilePermissions.fromString("rwx------"));
    }

    /** Returns when the file, or the directory's list of names, would survive a power loss. */
    public static void force(Path path) throws IOException {
        try (FileChannel channel = FileChannel.open(path)) {
            channel.force(true);
        }
    }

    /** Never follows a link or crosses into a mount. */
    public static void deleteTree(Path directory) throws IOException {
        Program.of("rm", "-rf", "--one-file-system", "--", directory).run();
    }

    /** Polls; returns whether the condition came true in time. */
    public static boolean await(Duration timeout, Stage.Task<Boolean> condition) throws IOException {
        long deadline = System.nanoTime() + timeout.toNanos();
        for (long pause = 500_000; !condition.run(); pause = Math.min(pause * 3 / 2, 50_000_000)) {
            if (System.nanoTime() > deadline) {
                return false;
            }
            LockSupport.parkNanos(pause);
        }
        return true;
    }
}
