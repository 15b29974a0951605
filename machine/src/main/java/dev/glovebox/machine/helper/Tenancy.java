package dev.glovebox.machine.helper;

import dev.glovebox.machine.images.Cache;
import dev.glovebox.machine.linux.Descriptor;
import dev.glovebox.machine.linux.Host;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/** The sole use of a data directory, for as long as this process lives or until this is closed. */
public final class Tenancy implements AutoCloseable {
    private final DataDirectory data;
    private final Descriptor lock;
    private final boolean temporary;

    private Tenancy(DataDirectory data, Descriptor lock, boolean temporary) {
        this.data = data;
        this.lock = lock;
        this.temporary = temporary;
    }

    public static Tenancy of(DataDirectory data) throws IOException {
        return new Tenancy(
                data,
                data.tryLock()
                        .orElseThrow(
                                () -> new IOException("another server is using the data directory " + data.path())),
                false);
    }

    /** A new data directory that closing deletes. Also clears away those whose helpers were killed. */
    public static Tenancy temporary(Cache cache) throws IOException {
        Path runs = Files.createDirectories(cache.resolve("runs"));
        // Held until the new directory is locked, so that nobody takes it for an abandoned one.
        try (Descriptor listing = Descriptor.open(runs, Descriptor.READ);
                DirectoryStream<Path> others = Files.newDirectoryStream(runs)) {
            listing.lock();
            for (Path other : others) {
                DataDirectory abandoned = new DataDirectory(other);
                Optional<Descriptor> lock = abandoned.tryLock();
                if (lock.isPresent()) {
                    new Tenancy(abandoned, lock.get(), true).close();
                }
            }
            DataDirectory data = new DataDirectory(Files.createTempDirectory(runs, ""));
            return new Tenancy(data, data.tryLock().orElseThrow(), true);
        }
    }

    public DataDirectory data() {
        return data;
    }

    @Override
    public void close() throws IOException {
        try (lock) {
            if (temporary && Files.exists(data.path())) {
                Guests.killAll(data.machine());
                Host.deleteTree(data.path());
            }
        }
    }
}
