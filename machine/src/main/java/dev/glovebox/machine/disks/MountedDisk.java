package dev.glovebox.machine.disks;

import dev.glovebox.machine.linux.Descriptor;
import dev.glovebox.machine.linux.Host;
import dev.glovebox.machine.linux.LoopDevice;
import dev.glovebox.machine.linux.Mounts;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/** A disk that the host has mounted for a guest. This keeps it mounted, and learns of every write to it that fails. */
public final class MountedDisk implements AutoCloseable {
    private final Descriptor top;
    private final Path errorCount;
    /** The count is kept on the disk, and so includes those of earlier sessions. */
    private final long earlierErrors;

    private volatile boolean syncFailed;

    private MountedDisk(Descriptor top) throws IOException {
        this.top = top;
        try {
            long device = (Long) Files.getAttribute(top.path(), "unix:dev");
            Path name = Path.of("/sys/dev/block/%d:%d"
                            .formatted((device >> 8) & 0xfff, (device & 0xff) | ((device >> 12) & 0xfff00)))
                    .toRealPath();
            this.errorCount = Path.of("/sys/fs/ext4/" + name.getFileName(), "errors_count");
            this.earlierErrors = Host.number(errorCount, "");
        } catch (IOException e) {
            top.close();
            throw e;
        }
    }

    public static MountedDisk at(Path mountPoint) throws IOException {
        return new MountedDisk(Descriptor.open(mountPoint, Descriptor.READ));
    }

    /** Empty unless a guest has that file mounted. */
    public static Optional<MountedDisk> of(Path file) throws IOException {
        try (LoopDevice device = LoopDevice.find(file).orElse(null)) {
            return device == null ? Optional.empty() : Optional.of(new MountedDisk(Mounts.open(device.path(), "ext4")));
        }
    }

    /** Writes out the host's cache of it. It fails from the first lost write on. */
    public void sync() throws IOException {
        try {
            top.syncFilesystem();
        } catch (IOException e) {
            syncFailed = true;
            throw e;
        }
        if (hasFailed()) {
            throw new IOException("an earlier write to its disk failed");
        }
    }

    /** As far as is known without a sync. */
    public boolean hasFailed() throws IOException {
        return syncFailed || Host.number(errorCount, "") > earlierErrors;
    }

    @Override
    public void close() {
        top.close();
    }
}
