package dev.glovebox.machine.helper;

import dev.glovebox.machine.disks.BlockCount;
import dev.glovebox.machine.disks.DiskPool;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** The room that some disks and guests take together. The server names them a batch at a time. */
final class StorageCount {
    private final Guests guests;
    private final DiskPool pool;
    private final MemoryImages images;
    private final BlockCount blocks;
    private long unwritten;

    StorageCount(Guests guests, DiskPool pool, MemoryImages images) {
        this.guests = guests;
        this.pool = pool;
        this.images = images;
        this.blocks = new BlockCount(pool.directory().toFile().getTotalSpace());
    }

    /** Returns the total so far. An id that names nothing here adds nothing. */
    synchronized long add(List<String> ids) throws IOException {
        for (String id : ids) {
            Guest guest = guests.find(Disks.checked(id)).orElse(null);
            if (guest != null) {
                add(guest);
            }
            for (DiskPool.Writer writer : DiskPool.Writer.values()) {
                blocks.add(pool.path(id, writer));
            }
        }
        return blocks.bytes() + unwritten;
    }

    private void add(Guest guest) throws IOException {
        try {
            // First, so that what is written out meanwhile is not missed.
            unwritten += guest.isPaused() ? 0 : guests.unwrittenBytes(guest.cgroup());
            blocks.add(guest.disk());
            for (Path disk : guest.attached()) {
                blocks.add(disk);
            }
            blocks.add(images.liveFile(guest.spec().id()));
            if (guest.isPaused()) {
                try (Stream<Path> files = Files.list(images.path(guest.spec().id()))) {
                    for (Path file : files.toList()) {
                        blocks.add(file);
                    }
                }
            }
        } catch (NoSuchFileException _) {
            // It is starting, waking or ending.
        }
    }
}
