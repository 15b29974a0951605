package dev.glovebox.machine.disks;

import dev.glovebox.machine.linux.Host;
import dev.glovebox.machine.linux.Stage;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * A few empty directories on each root disk, out of its guest's sight. Overlayfs makes and deletes some files as it
 * mounts, so on a disk that is full these give way meanwhile. guest/microvm.c does the same under a microVM's kernel.
 */
public final class Headroom {
    private static final List<String> DIRECTORIES = List.of("headroom1", "headroom2", "headroom3", "headroom4");

    /** A disk that filled up before it had any headroom has these to spare. Each boot writes the second again. */
    private static final List<String> LAST_RESORT = List.of("lost+found", "upper/etc/sudoers.d/glovebox-trust");

    private Headroom() {}

    /** @param disk where it is mounted; no guest may be using it */
    public static void lend(Path disk, Stage.Task<?> mounting) throws IOException {
        if (!Host.hasRoomFor(disk, DIRECTORIES.size())) {
            for (String name : Files.exists(disk.resolve(DIRECTORIES.get(1))) ? DIRECTORIES : LAST_RESORT) {
                Path file = disk.resolve(name);
                // The guest may have put a link on the way.
                if (Files.exists(file) && file.toRealPath().equals(file)) {
                    var _ = file.toFile().delete();
                }
            }
        }
        mounting.run();
        create(disk);
    }

    /** Makes as much of it as is missing and fits. */
    static void create(Path disk) {
        for (String name : DIRECTORIES) {
            var _ = disk.resolve(name).toFile().mkdir();
        }
    }
}
