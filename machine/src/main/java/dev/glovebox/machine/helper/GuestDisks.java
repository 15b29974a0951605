package dev.glovebox.machine.helper;

import dev.glovebox.machine.disks.MountedDisk;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** The disks that the host has mounted for one guest to write, and whether any write to them was ever lost. */
final class GuestDisks {
    private final List<MountedDisk> mounted = new CopyOnWriteArrayList<>();
    private volatile boolean failed;

    /** On the stage of a runtime that has just started. */
    synchronized void open(List<Path> mountPoints) throws IOException {
        for (Path mountPoint : mountPoints) {
            mounted.add(MountedDisk.at(mountPoint));
        }
    }

    /** For a runtime that an earlier helper started. */
    synchronized void adopt(List<Path> files) throws IOException {
        for (Path file : files) {
            MountedDisk.of(file).ifPresent(mounted::add);
        }
    }

    synchronized void sync() throws IOException {
        if (mounted.isEmpty()) {
            throw new IOException("its disk is no longer mounted");
        }
        for (MountedDisk disk : mounted) {
            disk.sync();
        }
    }

    /** Takes no lock, so a watchdog may ask. */
    boolean haveFailed() throws IOException {
        for (MountedDisk disk : mounted) {
            if (disk.hasFailed()) {
                return true;
            }
        }
        return failed;
    }

    /** For a runtime that has ended. Unmounting would write the disks out too, but would report no error. */
    synchronized void close() {
        while (!mounted.isEmpty()) {
            try (MountedDisk disk = mounted.removeFirst()) {
                disk.sync();
            } catch (IOException lost) {
                failed = true;
            }
        }
    }
}
