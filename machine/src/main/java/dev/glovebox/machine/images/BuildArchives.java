package dev.glovebox.machine.images;

import dev.glovebox.machine.linux.Descriptor;
import dev.glovebox.machine.linux.Host;
import dev.glovebox.machine.linux.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Carries the build of a base image from one data directory to another, under its id. */
public final class BuildArchives {
    public static final String FORMAT = "v1.tar";

    private static final Duration DEADLINE = Duration.ofHours(1);

    private final BuildStore builds;
    private final Cache cache;

    BuildArchives(BuildStore builds) {
        this.builds = builds;
        this.cache = builds.own();
    }

    public long bytes(String imageId) throws IOException {
        String printed = Program.of("du", "--summarize", "--block-size=1", image(imageId))
                .run();
        return Long.parseLong(printed.substring(0, printed.indexOf('\t')));
    }

    /** The archive is of whole blocks, and the same each time. */
    public void pack(String imageId, Descriptor archive) throws IOException {
        tar(
                archive,
                image(imageId),
                "--create",
                "--format=posix",
                "--pax-option=exthdr.name=%d/PaxHeaders/%f,delete=atime,delete=ctime",
                "--sort=name",
                ".");
    }

    /** @param archive root trusts it entirely */
    public void unpack(String imageId, Descriptor archive) throws IOException {
        Path build = cache.place(imageId);
        // With one place for all, each clears away what a crash left of the last.
        Path draft = Files.createDirectories(cache.resolve("drafts")).resolve("import");
        try (Descriptor lock =
                Descriptor.open(cache.resolve("import.lock"), Descriptor.READ_WRITE | Descriptor.CREATE)) {
            lock.lock();
            if (Files.exists(build)) {
                return;
            }
            Host.deleteTree(draft);
            try {
                tar(archive, Files.createDirectory(draft), "--extract", "--same-owner", "--same-permissions");
                Program.of("sync", "--file-system", draft).runFor(DEADLINE, 0);
                Files.move(draft, build, StandardCopyOption.ATOMIC_MOVE);
            } finally {
                Host.deleteTree(draft);
            }
        }
    }

    /** The cache has programs too, which are no server's business. */
    private Path image(String imageId) throws IOException {
        Path build = builds.build(imageId);
        if (!Files.exists(build.resolve(Images.FACTS))) {
            throw new IOException(imageId + " is not a base image");
        }
        return build;
    }

    private static void tar(Descriptor archive, Path directory, String... action) throws IOException {
        List<String> command = new ArrayList<>(List.of("setpriv", "--pdeathsig=KILL", "tar", "--numeric-owner"));
        Collections.addAll(command, "--xattrs", "--xattrs-include=*", "--blocking-factor=128");
        Collections.addAll(command, "--file=/proc/self/fd/3", "--directory=" + directory);
        Collections.addAll(command, action);
        new Program(command).descriptor(3, archive).runFor(DEADLINE, 0);
    }
}
