package dev.glovebox.machine.helper;

import dev.glovebox.machine.MachineException;
import dev.glovebox.machine.disks.DiskPool;
import dev.glovebox.machine.linux.Descriptor;
import dev.glovebox.machine.linux.Host;
import dev.glovebox.machine.linux.Stage;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;

/** The part of the disk pool that holds guests' memory: a directory for each image, and a file for each running microVM. */
final class MemoryImages {
    private static final int WRITERS = 4;

    private final Path directory;
    private final Disks disks;
    private final Semaphore writers = new Semaphore(WRITERS, true);
    private final AtomicLong promisedBytes = new AtomicLong();

    MemoryImages(DiskPool pool, Disks disks) throws IOException {
        this.directory = Host.privateDirectory(pool.directory().resolve("memory.v1"));
        this.disks = disks;
    }

    Path path(String name) {
        return directory.resolve(name);
    }

    /** What its runtime maps. */
    Path liveFile(String guestId) {
        return directory.resolve(guestId + ".live");
    }

    /** Has the image written, if the host has room for it. After a failure nothing of it is left. */
    void write(Path image, Guest guest, Stage.Task<?> writing) throws IOException, MachineException {
        long bytes = guest.memoryBytes();
        writers.acquireUninterruptibly();
        try {
            disks.requireRoom(promisedBytes.addAndGet(bytes));
            delete(image);
            Files.createDirectory(image);
            writing.run();
        } catch (IOException | RuntimeException e) {
            if (!guest.isPaused()) {
                delete(image);
            }
            throw e;
        } finally {
            promisedBytes.addAndGet(-bytes);
            writers.release();
        }
    }

    /** Returns when the image would survive a power loss, and takes none of the host's memory. */
    void settle(Path image) throws IOException {
        try (DirectoryStream<Path> files = Files.newDirectoryStream(image)) {
            for (Path file : files) {
                Host.force(file);
                try (Descriptor cached = Descriptor.open(file, Descriptor.READ)) {
                    cached.dropCache();
                }
            }
        }
        Host.force(image);
        Host.force(directory);
    }

    /** Deletes all but what those guests need. */
    void sweep(Collection<Guest> guests) throws IOException {
        Set<Path> needed = guests.stream()
                .map(guest -> guest.isPaused()
                        ? path(guest.spec().id())
                        : liveFile(guest.spec().id()))
                .collect(Collectors.toSet());
        try (DirectoryStream<Path> entries = Files.newDirectoryStream(directory, entry -> !needed.contains(entry))) {
            for (Path entry : entries) {
                delete(entry);
            }
        }
    }

    static void delete(Path image) throws IOException {
        if (Files.isDirectory(image)) {
            try (DirectoryStream<Path> files = Files.newDirectoryStream(image)) {
                for (Path file : files) {
                    Files.deleteIfExists(file);
                }
            }
        }
        Files.deleteIfExists(image);
    }
}
