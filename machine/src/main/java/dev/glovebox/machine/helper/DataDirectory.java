package dev.glovebox.machine.helper;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.glovebox.machine.images.Cache;
import dev.glovebox.machine.linux.Descriptor;
import dev.glovebox.machine.linux.Host;
import dev.glovebox.machine.linux.Program;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.SecureRandom;
import java.util.Optional;
import java.util.stream.Stream;

/** A data directory: {@code machine} is root's alone, and {@code server} is all that the server can write. */
public record DataDirectory(Path path) {
    private static final int FIRST_UID = 1_900_000_000;
    private static final int UIDS = 50_000_000;

    public Path machine() throws IOException {
        return Host.privateDirectory(path.resolve("machine")).toRealPath();
    }

    /** The builds of images, runtimes and kernels that it has used. */
    public Cache builds() throws IOException {
        return new Cache(machine().resolve("images"), _ -> {});
    }

    /** Made on first use for a uid that belongs to no account, and almost surely to no other data directory. */
    public Path server() throws IOException {
        Path directory = path.resolve("server");
        if (!Files.isDirectory(directory, NOFOLLOW_LINKS) || !hasOwnUid(directory)) {
            giveOwnUid(directory);
        }
        return directory;
    }

    public int serverUid() throws IOException {
        return uid(server());
    }

    /** Empty if a server has it. The lock goes with the descriptor. */
    public Optional<Descriptor> tryLock() throws IOException {
        Descriptor lock = Descriptor.open(machine().resolve("lock"), Descriptor.READ_WRITE | Descriptor.CREATE);
        if (lock.tryLock()) {
            return Optional.of(lock);
        }
        lock.close();
        return Optional.empty();
    }

    /** Whether it has no server, and no guest that one left behind. This makes nothing where there was nothing. */
    public boolean isIdle() throws IOException {
        Path guests = path.resolve("machine/guests");
        if (!Files.isDirectory(guests)) {
            return true;
        }
        try (Descriptor lock = tryLock().orElse(null);
                Stream<Path> records = Files.list(guests)) {
            return lock != null && records.findAny().isEmpty();
        }
    }

    /** It is new, or restored from a copy that lost its owners. Commands that start together must agree on the uid. */
    private void giveOwnUid(Path directory) throws IOException {
        try (FileChannel file = FileChannel.open(machine().resolve("uid.lock"), CREATE, WRITE);
                FileLock _ = file.lock()) {
            if (!Files.exists(directory, NOFOLLOW_LINKS)) {
                Host.privateDirectory(directory);
            }
            if (!Files.isDirectory(directory, NOFOLLOW_LINKS)) {
                throw new IOException(directory + " must be a directory");
            }
            if (!hasOwnUid(directory)) {
                int uid = FIRST_UID + new SecureRandom().nextInt(UIDS);
                Files.setPosixFilePermissions(directory, PosixFilePermissions.fromString("rwx------"));
                Program.of("chown", "-hRP", uid + ":" + uid, directory).run();
            }
        }
    }

    private static boolean hasOwnUid(Path directory) throws IOException {
        int owner = uid(directory);
        return owner >= FIRST_UID && owner < FIRST_UID + UIDS;
    }

    private static int uid(Path file) throws IOException {
        return (Integer) Files.getAttribute(file, "unix:uid", NOFOLLOW_LINKS);
    }
}
