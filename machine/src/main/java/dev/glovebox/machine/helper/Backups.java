package dev.glovebox.machine.helper;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.glovebox.machine.disks.DiskPool;
import dev.glovebox.machine.images.Cache;
import dev.glovebox.machine.linux.Descriptor;
import dev.glovebox.machine.linux.Host;
import dev.glovebox.machine.linux.Mounts;
import dev.glovebox.machine.linux.Program;
import dev.glovebox.machine.linux.Stage;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Writes a data directory to one archive while its server runs, and reads that back. The process must have a mount
 * namespace of its own.
 *
 * <p>Nothing is paused. Every disk is cloned before the database is copied and again after, so whichever disks that
 * copy refers to are there, each as of one instant.
 */
public final class Backups {
    /** In the server's directory, where the unprivileged half leaves them. */
    public static final String DATABASE_COPY = "backup.db";

    public static final String CONTENTS = "backup.list";

    private static final String FORMAT = "glovebox-backup-v1";
    private static final String STAGING = "backup";
    private static final String LOCK = "backup.lock";
    private static final int ATTEMPTS = 5;

    private Backups() {}

    /** @param copyDatabase also lists, a line each, what the copy refers to: "need ID" for a disk that must be there, "disk ID" for one that may, and "image ID" */
    public static void write(DataDirectory data, Cache cache, boolean withImages, Path file, Stage.Task<?> copyDatabase)
            throws IOException {
        Path draft = file.resolveSibling(file.getFileName() + ".draft");
        try (Descriptor lock =
                Descriptor.open(data.machine().resolve(LOCK), Descriptor.READ_WRITE | Descriptor.CREATE)) {
            if (!lock.tryLock()) {
                throw new IOException("another backup of " + data.path() + " is running");
            }
            try (DiskPool pool = DiskPool.open(data.machine(), null)) {
                Path staging = pool.directory().resolve(STAGING);
                Host.deleteTree(staging);
                try {
                    Path disks = Files.createDirectories(staging.resolve("disks"));
                    cloneAll(pool, disks);
                    Set<String> contents = copyUntilSettled(data, pool, disks, copyDatabase);
                    keepListed(disks, contents);
                    List<Object> tar = new ArrayList<>(List.of(
                            "tar",
                            "--create",
                            "--zstd",
                            "--sparse",
                            "--numeric-owner",
                            "--xattrs",
                            "--xattrs-include=*",
                            "--warning=no-file-changed",
                            "--warning=no-file-removed",
                            "--force-local",
                            "--file",
                            draft,
                            "--anchored",
                            "--exclude=server/glovebox.db*",
                            "--exclude=server/" + CONTENTS,
                            "--directory",
                            staging,
                            Files.createFile(staging.resolve(FORMAT)).getFileName(),
                            "disks",
                            "--directory",
                            data.path(),
                            "server"));
                    for (String line : contents) {
                        if (withImages && line.startsWith("image ")) {
                            String id = line.substring("image ".length());
                            // No server may have opened the directory since its builds were only in the cache.
                            Cache holder = data.builds().has(id) ? data.builds() : cache;
                            tar.addAll(List.of(
                                    "--directory",
                                    holder.resolve(""),
                                    "builds/" + holder.build(id).getFileName()));
                        }
                    }
                    // It will hold the master key.
                    Files.deleteIfExists(draft);
                    Files.createFile(
                            draft, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
                    // 1 means that output was added to while it was read.
                    run(tar, 1);
                    Program.of("sync", "--", draft).run();
                    Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
                } finally {
                    Host.deleteTree(staging);
                    for (Path leftover : List.of(
                            draft,
                            data.server().resolve(DATABASE_COPY),
                            data.server().resolve(CONTENTS))) {
                        Files.deleteIfExists(leftover);
                    }
                }
            }
        }
    }

    /** Only into a directory that has nothing in it, which is left so after a failure. */
    public static void restore(Path file, DataDirectory data, Cache cache) throws IOException {
        try (Stream<Path> present = Files.list(Files.createDirectories(data.path()))) {
            if (present.anyMatch(
                    path -> !path.endsWith("lost+found") && !cache.resolve("").startsWith(path.normalize()))) {
                throw new IOException(data.path() + " is not empty; restore into a new directory");
            }
        }
        Path staging = data.machine().resolve("restore");
        boolean whole = false;
        try (Tenancy _ = Tenancy.of(data);
                DiskPool pool = DiskPool.open(data.machine(), null)) {
            Map<String, Path> places = Map.of(
                    "disks",
                    pool.directory(),
                    "server",
                    Files.createDirectories(data.path().resolve("server")));
            Stage.run(() -> {
                for (Map.Entry<String, Path> place : places.entrySet()) {
                    Mounts.bind(place.getValue(), staging.resolve(place.getKey()), 0);
                }
                return run(
                        List.of(
                                "tar",
                                "--extract",
                                "--zstd",
                                "--numeric-owner",
                                "--xattrs",
                                "--xattrs-include=*",
                                "--force-local",
                                "--file",
                                file,
                                "--directory",
                                staging),
                        0);
            });
            if (!Files.exists(staging.resolve(FORMAT))) {
                throw new IOException(file + " is not a backup, or is from a newer Glovebox");
            }
            adoptBuilds(staging.resolve("builds"), data.builds());
            Program.of("sync", "--file-system", pool.directory(), data.path()).runFor(Duration.ofHours(1), 0);
            Files.move(data.server().resolve(DATABASE_COPY), data.server().resolve("glovebox.db"));
            whole = true;
        } finally {
            Host.deleteTree(staging);
            if (!whole) {
                Host.deleteTree(data.path().resolve("server"));
                Host.deleteTree(data.path().resolve("machine"));
            }
        }
    }

    /** Deletes the clones that a backup left when it was killed, which would keep deleted disks' blocks. */
    static void clearAbandoned(Path home, DiskPool pool) throws IOException {
        try (Descriptor lock = Descriptor.open(home.resolve(LOCK), Descriptor.READ_WRITE | Descriptor.CREATE)) {
            if (Files.exists(pool.directory().resolve(STAGING)) && lock.tryLock()) {
                Host.deleteTree(pool.directory().resolve(STAGING));
            }
        }
    }

    /** A disk can be both made and deleted between two passes. One that is missing twice was lost before. */
    private static Set<String> copyUntilSettled(
            DataDirectory data, DiskPool pool, Path disks, Stage.Task<?> copyDatabase) throws IOException {
        Set<String> missingBefore = Set.of();
        for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
            copyDatabase.run();
            cloneAll(pool, disks);
            Set<String> contents = contents(data);
            Set<String> missing = contents.stream()
                    .filter(line -> line.startsWith("need "))
                    .collect(Collectors.toCollection(HashSet::new));
            try (Stream<Path> files = Files.list(disks)) {
                files.forEach(file -> missing.remove("need " + DiskPool.idOf(file)));
            }
            if (missingBefore.containsAll(missing)) {
                return contents;
            }
            missingBefore = missing;
        }
        throw new IOException(
                "snapshots come and go faster than they can be cloned; try again when the server is less busy");
    }

    private static void cloneAll(DiskPool pool, Path into) throws IOException {
        try (DirectoryStream<Path> disks = Files.newDirectoryStream(pool.directory(), "*_*.ext4")) {
            for (Path disk : disks) {
                Path copy = into.resolve("next");
                try {
                    if (disk.getFileName().toString().matches("(box|drive)_.*\\.host\\..*")) {
                        DiskPool.flush(disk);
                    }
                    DiskPool.copy(disk, copy);
                    Files.move(copy, into.resolve(disk.getFileName()), StandardCopyOption.ATOMIC_MOVE);
                } catch (IOException e) {
                    if (Files.exists(disk)) {
                        throw e;
                    }
                }
            }
        }
    }

    private static Set<String> contents(DataDirectory data) throws IOException {
        // The server's user wrote it, and so may have made it a link.
        try (BufferedReader lines = new BufferedReader(
                new InputStreamReader(Files.newInputStream(data.server().resolve(CONTENTS), NOFOLLOW_LINKS), UTF_8))) {
            return lines.lines().collect(Collectors.toSet());
        }
    }

    private static void keepListed(Path disks, Set<String> contents) throws IOException {
        try (DirectoryStream<Path> files = Files.newDirectoryStream(disks)) {
            for (Path file : files) {
                if (!contents.contains("disk " + DiskPool.idOf(file))
                        && !contents.contains("need " + DiskPool.idOf(file))) {
                    Files.delete(file);
                }
            }
        }
    }

    private static void adoptBuilds(Path builds, Cache own) throws IOException {
        try (DirectoryStream<Path> restored = Files.newDirectoryStream(Files.createDirectories(builds))) {
            for (Path build : restored) {
                Files.move(build, own.resolve("builds").resolve(build.getFileName()));
            }
        }
    }

    private static String run(List<Object> command, int highestExitCode) throws IOException {
        return new Program(Stream.concat(Stream.of("setpriv", "--pdeathsig=KILL"), command.stream())
                        .toList())
                .runFor(Duration.ofDays(7), highestExitCode);
    }
}
