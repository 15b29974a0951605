package dev.glovebox.machine.linux;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A loop device that detaches itself once this handle is closed and nothing has it mounted. */
public record LoopDevice(Path path, Descriptor device) implements AutoCloseable {
    public static final int BLOCK_BYTES = 4096;

    private static final int LOOP_GET_STATUS64 = 0x4C05;
    private static final int LOOP_CONFIGURE = 0x4C0A;
    private static final int LOOP_CTL_GET_FREE = 0x4C82;
    private static final int AUTOCLEAR = 4;
    private static final int DIRECT_IO = 16;
    private static final int CONFIG_BYTES = 304;
    private static final int FLAGS_OFFSET = 60;

    /** Which device each file had at the last search. Without it, adopting guests would take the square of their number. */
    private static volatile Map<Map<String, Object>, Path> lastSeen = Map.of();

    /** Synchronized so that this process does not race itself for the free device; others still may. */
    public static synchronized LoopDevice attach(Descriptor file) throws IOException {
        try (Arena arena = Arena.ofConfined();
                Descriptor control = Descriptor.open(Path.of("/dev/loop-control"), Descriptor.READ_WRITE)) {
            MemorySegment config = arena.allocate(CONFIG_BYTES, 8);
            config.set(JAVA_INT, 0, file.number());
            config.set(JAVA_INT, 4, BLOCK_BYTES);
            config.set(JAVA_INT, FLAGS_OFFSET, AUTOCLEAR | DIRECT_IO);
            for (int attempt = 0; ; attempt++) {
                Path path = node("loop" + Libc.call("find a free loop device", "ioctl", control, LOOP_CTL_GET_FREE));
                Descriptor device = Descriptor.open(path, Descriptor.READ_WRITE);
                try {
                    Libc.call("attach " + path, "ioctl", device, LOOP_CONFIGURE, config);
                    return new LoopDevice(path, device);
                } catch (ErrnoException e) {
                    device.close();
                    if (e.errno() != ErrnoException.EBUSY || attempt == 100) {
                        throw e;
                    }
                }
            }
        }
    }

    /** The device that is attached to a file already, if any. */
    public static Optional<LoopDevice> find(Path file) throws IOException {
        Map<String, Object> wanted = Files.readAttributes(file, "unix:dev,ino");
        Optional<LoopDevice> known = openIfAttached(lastSeen.get(wanted), wanted);
        if (known.isPresent()) {
            return known;
        }
        Map<Map<String, Object>, Path> seen = new HashMap<>();
        try (DirectoryStream<Path> names = Files.newDirectoryStream(Path.of("/sys/block"), "loop*")) {
            for (Path name : names) {
                try (LoopDevice device = open(Path.of("/dev").resolve(name.getFileName()))) {
                    seen.put(device.file(), device.path());
                }
            }
        }
        lastSeen = seen;
        return openIfAttached(seen.get(wanted), wanted);
    }

    private static Optional<LoopDevice> openIfAttached(@Nullable Path path, Map<String, Object> file) {
        if (path != null) {
            LoopDevice device = open(path);
            if (device.file().equals(file)) {
                return Optional.of(device);
            }
            device.close();
        }
        return Optional.empty();
    }

    /** A device that is detaching cannot be opened, and then has no file. */
    private static LoopDevice open(Path path) {
        return new LoopDevice(path, new Descriptor(Libc.callUnchecked("open", path, Descriptor.CLOSE_ON_EXEC)));
    }

    private Map<String, Object> file() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment status = arena.allocate(CONFIG_BYTES, 8);
            return Libc.callUnchecked("ioctl", device, LOOP_GET_STATUS64, status) == 0
                    ? Map.of("dev", status.get(JAVA_LONG, 0), "ino", status.get(JAVA_LONG, 8))
                    : Map.of();
        }
    }

    /** A container's /dev has only the devices that the host had when it started. */
    private static Path node(String name) throws IOException {
        Path path = Path.of("/dev", name);
        if (!Files.exists(path)) {
            String[] numbers =
                    Files.readString(Path.of("/sys/block", name, "dev")).strip().split(":", 2);
            Program.of("mknod", "--mode=600", path, "b", numbers[0], numbers[1]).run();
        }
        return path;
    }

    @Override
    public void close() {
        device.close();
    }
}
