package dev.glovebox.machine.disks;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.glovebox.machine.DataSize;
import dev.glovebox.machine.Isolation;
import dev.glovebox.machine.linux.Descriptor;
import dev.glovebox.machine.linux.ErrnoException;
import dev.glovebox.machine.linux.Host;
import dev.glovebox.machine.linux.LoopDevice;
import dev.glovebox.machine.linux.Mounts;
import dev.glovebox.machine.linux.Program;
import dev.glovebox.machine.linux.Stage;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.Arrays;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.Locale;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The sandboxes' writable disks: sparse ext4 images on XFS, which has reflinks and lies in a sparse file. A data
 * directory that has its disks directly on a filesystem with reflinks keeps them there.
 */
public final class DiskPool implements AutoCloseable {
    /** Which kernel mounts a disk. The host's must never parse a filesystem that a guest's has written. */
    public enum Writer {
        HOST,
        GUEST;

        public static Writer under(Isolation isolation) {
            return isolation.isMicroVm() ? GUEST : HOST;
        }
    }

    public static final String FORMAT = "v1";

    private static final long MAX_POOL_BYTES = 15L << 40;
    /** What ext4 can count in 32 bits. */
    private static final long MAX_DISK_BYTES = (16L << 40) - (128L << 20);

    private static final long MIN_POOL_BYTES = 1L << 30;

    private static final String FILE = "disks.xfs";

    private final Path directory;
    private final boolean mounted;
    private final Path template;

    private DiskPool(Path directory, boolean mounted, DataSize diskSize) {
        this.directory = directory;
        this.mounted = mounted;
        this.template = directory.resolve("empty-" + diskSize.bytes() + "." + FORMAT + ".ext4");
    }

    /** @param diskSize of new sandboxes' disks; null if none will be made */
    public static DiskPool open(Path home, @Nullable DataSize diskSize) throws IOException {
        Path directory = Files.createDirectories(home.resolve("disks"));
        Path file = home.resolve(FILE);
        boolean inFile;
        // A backup may be opening it too.
        try (Descriptor opening = Descriptor.open(home, Descriptor.READ)) {
            opening.lock();
            inFile = Files.exists(file) || !hasDisks(directory);
            if (inFile) {
                mountPoolFile(file, directory);
            } else {
                requireReflinks(directory);
            }
        }
        DiskPool pool = new DiskPool(directory, inFile, requireNonNullElse(diskSize, new DataSize(0)));
        if (diskSize != null && !Files.exists(pool.template)) {
            format(pool.template, diskSize, 0, 0);
        }
        return pool;
    }

    /**
     * Begins to hold room for guests. Only the data directory's helper may.
     *
     * @param unwrittenBytes what they have written that still waits in the host's cache
     */
    public DiskRoom holdRoom(Stage.Task<Long> unwrittenBytes) throws IOException {
        return new DiskRoom(
                requireNonNull(directory.getParent()),
                directory,
                unwrittenBytes,
                mounted ? new Balloon(directory, directory.resolveSibling(FILE), unwrittenBytes.run()) : null);
    }

    /** Which kernel wrote the disk that was written last, if there is any. */
    public Optional<Writer> lastWriter() throws IOException {
        try (Stream<Path> files = Files.list(directory)) {
            return files.filter(file -> file.getFileName().toString().matches(".*_.*\\.ext4"))
                    .max(Comparator.comparingLong(file -> file.toFile().lastModified()))
                    .flatMap(file -> writerOf(idOf(file)));
        }
    }

    public static String idOf(Path disk) {
        return disk.getFileName().toString().replaceFirst("\\..*", "");
    }

    /** @param size null for a sandbox's own */
    public void create(String diskId, Writer writer, @Nullable DataSize size, int uid, int gid) throws IOException {
        delete(diskId);
        if (size == null) {
            copy(template, path(diskId, writer));
        } else {
            format(path(diskId, writer), size, uid, gid);
        }
    }

    /** Whichever kernel wrote it. */
    public Optional<Writer> writerOf(String diskId) {
        return Arrays.stream(Writer.values())
                .filter(writer -> Files.exists(path(diskId, writer)))
                .findFirst();
    }

    /** The copy shares all blocks, and is of one instant: the filesystem holds back writes meanwhile. */
    public static void copy(Path from, Path to) throws IOException {
        Files.deleteIfExists(to);
        try (Descriptor source = Descriptor.open(from, Descriptor.READ);
                Descriptor target = Descriptor.open(to, Descriptor.READ_WRITE | Descriptor.CREATE)) {
            target.cloneFrom(source);
        }
    }

    /** For a disk that the host's kernel writes, and is about to mount. Release 0.1.0 gave the smallest no journal. */
    public static void addMissingJournal(Path disk) throws IOException {
        if (SmallDisks.lacksJournal(disk)) {
            Path draft = disk.resolveSibling(disk.getFileName() + ".draft");
            try (Descriptor _ = lock(disk)) {
                copy(disk, draft);
                SmallDisks.addJournal(draft);
                publish(draft, disk);
            } finally {
                Files.deleteIfExists(draft);
            }
        }
    }

    /** If the host has the disk mounted for a guest, writes out what its cache holds. */
    public static void flush(Path disk) throws IOException {
        try (MountedDisk mounted = MountedDisk.of(disk).orElse(null)) {
            if (mounted != null) {
                mounted.sync();
            }
        }
    }

    public void rename(Path from, Path to) throws IOException {
        try (Descriptor _ = lock(from)) {
            publish(from, to);
        }
    }

    /** Gives a file that has no name the place of any disk with that id, in one step. */
    public void adopt(Descriptor file, String diskId, Writer writer) throws IOException {
        Path draft = directory.resolve(UUID.randomUUID() + ".draft");
        file.link(draft);
        try {
            for (Writer other : EnumSet.complementOf(EnumSet.of(writer))) {
                Files.deleteIfExists(path(diskId, other));
            }
            publish(draft, path(diskId, writer));
        } finally {
            Files.deleteIfExists(draft);
        }
    }

    /** Deletes the disks whose ids pass the test, and any that were half made. */
    public void sweep(Predicate<String> abandoned) throws IOException {
        try (DirectoryStream<Path> files = Files.newDirectoryStream(directory)) {
            for (Path file : files) {
                String name = file.getFileName().toString();
                if (name.matches(".*\\.(draft|content)") || abandoned.test(idOf(file))) {
                    Host.deleteTree(file);
                }
            }
        }
    }

    public Path directory() {
        return directory;
    }

    /** Waits until no loop device or runtime holds the disk, which is when its filesystem is cleanly unmounted. */
    public static Descriptor lock(Path disk) throws IOException {
        Descriptor file = Descriptor.open(disk, Descriptor.READ_WRITE);
        if (!Host.await(Duration.ofMinutes(2), file::tryLock)) {
            file.close();
            throw new IOException("its disk is still in use");
        }
        return file;
    }

    /** Returns when the disk, as its last user left it, would survive a power loss. */
    public void settle(Path disk) throws IOException {
        try (Descriptor _ = lock(disk)) {
            Host.force(disk);
            Host.force(directory);
        }
    }

    public void delete(String diskId) throws IOException {
        for (Writer writer : Writer.values()) {
            Files.deleteIfExists(path(diskId, writer));
        }
    }

    public Path path(String diskId, Writer writer) {
        return directory.resolve(diskId + "." + writer.name().toLowerCase(Locale.ROOT) + "." + FORMAT + ".ext4");
    }

    @Override
    public void close() throws IOException {
        if (mounted) {
            Mounts.detach(directory);
        }
    }

    private static boolean hasDisks(Path directory) throws IOException {
        try (DirectoryStream<Path> disks = Files.newDirectoryStream(directory, "*.ext4")) {
            return disks.iterator().hasNext();
        }
    }

    private static void requireReflinks(Path directory) throws IOException {
        try (Descriptor source = Descriptor.unnamed(directory);
                Descriptor target = Descriptor.unnamed(directory)) {
            source.resize(LoopDevice.BLOCK_BYTES);
            target.cloneFrom(source);
        } catch (ErrnoException unsupported) {
            throw new IOException(
                    directory + " holds disks, and so must be on a filesystem with reflinks", unsupported);
        }
    }

    private static void mountPoolFile(Path file, Path directory) throws IOException {
        if (!Files.exists(file)) {
            // On Btrfs room can be held only in a file that is written in place. Other filesystems refuse the flag.
            Program.of("chattr", "+C", sparseDraft(file, 0)).runFor(Duration.ofMinutes(1), 1);
            Path draft =
                    sparseDraft(file, Math.clamp(directory.toFile().getTotalSpace(), MIN_POOL_BYTES, MAX_POOL_BYTES));
            Program.of(
                            "mkfs.xfs",
                            "-q",
                            "-K",
                            "-m",
                            "reflink=1,rmapbt=0",
                            "-s",
                            "size=" + LoopDevice.BLOCK_BYTES,
                            "-l",
                            "size=64m",
                            draft)
                    .run();
            publish(draft, file);
        }
        // Guests that outlived the last helper still use the pool through its loop device. A second one would corrupt
        // it.
        try (Descriptor backing = Descriptor.open(file, Descriptor.READ_WRITE)) {
            AtomicReference<@Nullable LoopDevice> found = new AtomicReference<>();
            Host.await(Duration.ofSeconds(30), () -> {
                found.set(
                        backing.tryLock()
                                ? LoopDevice.attach(backing)
                                : LoopDevice.find(file).orElse(null));
                return found.get() != null;
            });
            try (LoopDevice device = found.get()) {
                if (device == null) {
                    throw new IOException(file + " is in use");
                }
                Mounts.mount(
                        device.path(),
                        directory,
                        "xfs",
                        Mounts.NO_SETUID | Mounts.NO_DEVICES | Mounts.NO_ACCESS_TIMES,
                        "nouuid");
            }
        }
    }

    /** Its files go in {@code upper}, whether it is a root's or a drive's. */
    private static void format(Path disk, DataSize size, int uid, int gid) throws IOException {
        Path content = disk.resolveSibling(disk.getFileName() + ".content");
        Path upper = Files.createDirectories(content.resolve("upper"));
        Files.setAttribute(upper, "unix:uid", uid);
        Files.setAttribute(upper, "unix:gid", gid);
        Files.createDirectories(content.resolve("work"));
        Headroom.create(content);
        Path draft = sparseDraft(disk, size.bytes());
        // A sparse file reads as zeros, so the inode tables and the journal need no writing.
        Program.of(
                        "mke2fs",
                        "-q",
                        "-t",
                        "ext4",
                        "-T",
                        "default",
                        "-b",
                        LoopDevice.BLOCK_BYTES,
                        "-m",
                        0,
                        "-O",
                        "^resize_inode",
                        "-E",
                        "lazy_itable_init=1,lazy_journal_init=1,nodiscard",
                        "-d",
                        content,
                        draft)
                .run();
        Host.deleteTree(content);
        if (SmallDisks.lacksJournal(draft)) {
            SmallDisks.addJournal(draft);
        }
        publish(draft, disk);
    }

    private static Path sparseDraft(Path file, long bytes) throws IOException {
        Path draft = file.resolveSibling(file.getFileName() + ".draft");
        try (RandomAccessFile content = new RandomAccessFile(draft.toFile(), "rw")) {
            content.setLength(0);
            content.setLength(Math.min(bytes - bytes % LoopDevice.BLOCK_BYTES, MAX_DISK_BYTES));
        }
        return draft;
    }

    private static void publish(Path draft, Path file) throws IOException {
        Host.force(draft);
        Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
        Host.force(requireNonNull(file.getParent()));
    }
}
