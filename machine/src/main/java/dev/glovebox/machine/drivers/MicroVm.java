package dev.glovebox.machine.drivers;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;

import dev.glovebox.machine.GuestSpec;
import dev.glovebox.machine.Isolation;
import dev.glovebox.machine.disks.DiskPool;
import dev.glovebox.machine.images.Images;
import dev.glovebox.machine.linux.Descriptor;
import dev.glovebox.machine.linux.HostProcess;
import dev.glovebox.machine.linux.Jail;
import dev.glovebox.machine.linux.Namespaces;
import dev.glovebox.machine.linux.Stage;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The guest that QEMU and Firecracker both run: its kernel, disks, links and memory file. */
final class MicroVm {
    /** The names of a saved guest's two files, and of what they are in its jail. */
    static final String MEMORY = "memory";

    static final String STATE = "state";
    static final Duration SAVE_DEADLINE = Duration.ofMinutes(10);

    /** The guest's own link, and then the agent's, in that order. */
    static final List<Map.Entry<String, String>> TAPS =
            List.of(Map.entry("link0", LinkNamespace.GUEST_MAC), Map.entry("link1", LinkNamespace.AGENT_MAC));

    private static final int FIRST_UID = 1_950_000_000;
    private static final int UIDS = 150_000_000;
    private static final String PROBE_ANSWER = "glovebox probe: booted";

    /** @param name of its file in the jail, too */
    record Disk(String name, Path file, boolean readOnly) {}

    interface Probing {
        /** @param limit put before the runtime's command, since nothing records this guest and it must end by itself */
        HostProcess start(List<String> limit, Descriptor console) throws IOException;
    }

    private final Images images;
    private final Path kernelBuild;
    private final Path initramfs;
    private final SecureRandom random = new SecureRandom();

    MicroVm(Images images, Path agent, Path workDirectory) throws IOException {
        this.images = images;
        this.kernelBuild = images.kernel(false);
        this.initramfs = Files.createDirectories(workDirectory).resolve("initramfs");
        Initramfs.write(initramfs, agent, kernelBuild.resolve("modules"));
    }

    int newUid() {
        return FIRST_UID + random.nextInt(UIDS);
    }

    static String commandLine(String more, String agentMode) {
        return "console=ttyS0 loglevel=3 panic=-1 pci=off " + more + " -- " + agentMode;
    }

    void shareKernel(Jail jail) throws IOException {
        jail.share(kernelBuild.resolve("vmlinux"), "/vmlinux");
        jail.share(initramfs, "/initramfs");
    }

    /** Wires up the network, and puts the guest's files in the jail. Returns its disks, in the order that the agent expects. */
    List<Disk> furnish(Jail jail, Driver.Launch launch) throws IOException {
        LinkNamespace.createTaps(jail.uid());
        LinkNamespace.raiseFirewall();
        List<Disk> disks = disks(launch.spec(), launch.disk(), launch.attached());
        for (Disk disk : disks) {
            if (disk.readOnly()) {
                jail.share(disk.file(), "/" + disk.name());
            } else {
                jail.give(disk.file(), "/" + disk.name());
            }
        }
        // A clone of the file, so that no two guests share a page, and no runtime can write to another's.
        Path memory = launch.places().memory();
        Path image = launch.image();
        if (image == null) {
            shareKernel(jail);
            try (RandomAccessFile empty = new RandomAccessFile(memory.toFile(), "rw")) {
                empty.setLength(0);
                empty.setLength(launch.spec().memory().toMegabytes() << 20);
            }
        } else {
            DiskPool.copy(image.resolve(MEMORY), memory);
        }
        jail.give(memory, "/" + MEMORY);
        return disks;
    }

    /** The guest has parts of the read-only disks in its cache, so they must stay the same to the byte. */
    Fit fit(Isolation isolation, Path runtime, GuestSpec spec) throws IOException {
        List<String> bases = new ArrayList<>();
        for (Disk disk :
                disks(spec, initramfs, Collections.nCopies(spec.attachments().size(), initramfs))) {
            bases.add(
                    disk.readOnly()
                            ? requireNonNull(disk.file().getParent())
                                    .getFileName()
                                    .toString()
                            : "");
        }
        return Fit.of(isolation, runtime, Map.of("guest kernel or base image", bases.toString()));
    }

    /** Boots a guest with no disks or network. Returns why that failed, if it did. */
    static Optional<String> probe(Duration deadline, Probing probing) throws IOException {
        return Stage.run(() -> {
            Path file = Stage.ROOT.resolve("console");
            try (Descriptor _ = Namespaces.unshareNetwork();
                    Descriptor console =
                            Descriptor.open(file, Descriptor.READ_WRITE | Descriptor.CREATE | Descriptor.APPEND)) {
                int exitCode;
                try {
                    exitCode = probing.start(
                                    List.of(
                                            "timeout",
                                            "--signal=KILL",
                                            "--foreground",
                                            Long.toString(deadline.toSeconds())),
                                    console)
                            .finish(deadline.plusSeconds(5));
                } catch (IOException e) {
                    return Optional.of("a probe guest did not start: " + e.getMessage());
                }
                String printed = Files.readString(file, ISO_8859_1);
                if (printed.contains(PROBE_ANSWER)) {
                    return Optional.empty();
                }
                return Optional.of(
                        exitCode == 128 + HostProcess.SIGKILL
                                ? "a probe guest did not boot within " + deadline.toSeconds() + " s"
                                : "a probe guest failed: "
                                        + printed.lines().findFirst().orElse("exit code " + exitCode));
            }
        });
    }

    private List<Disk> disks(GuestSpec spec, Path root, List<Path> attached) throws IOException {
        List<Disk> disks = new ArrayList<>(List.of(
                new Disk("base", images.blockImage(spec.imageId()), true),
                new Disk("modules", kernelBuild.resolve("modules.ext4"), true),
                new Disk("disk", root, false)));
        for (int i = 0; i < attached.size(); i++) {
            disks.add(new Disk("drive" + i, attached.get(i), false));
            String imageId = spec.attachments().get(i).imageId();
            if (imageId != null) {
                disks.add(new Disk("base" + i, images.blockImage(imageId), true));
            }
        }
        return disks;
    }
}
