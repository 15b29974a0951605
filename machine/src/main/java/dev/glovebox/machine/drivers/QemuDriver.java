package dev.glovebox.machine.drivers;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.glovebox.machine.DataSize;
import dev.glovebox.machine.Isolation;
import dev.glovebox.machine.disks.DiskPool;
import dev.glovebox.machine.images.Images;
import dev.glovebox.machine.linux.Descriptor;
import dev.glovebox.machine.linux.Host;
import dev.glovebox.machine.linux.HostProcess;
import dev.glovebox.machine.linux.Jail;
import dev.glovebox.machine.linux.Namespaces;
import dev.glovebox.machine.linux.Program;
import dev.glovebox.machine.linux.Stage;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Runs a guest on its own Linux kernel, in a QEMU microVM that has virtio block and network devices and no others. */
public final class QemuDriver implements Driver {
    public static final String PROGRAM = "qemu-system-x86_64";

    private static final int FIRST_UID = 1_950_000_000;
    private static final int UIDS = 150_000_000;
    private static final String PROBE_ANSWER = "glovebox probe: booted";

    private final boolean kvm;
    private final Images images;
    private final Path kernel;
    private final Path initramfs;
    private final long clockKilohertz;
    private final SecureRandom random = new SecureRandom();

    public QemuDriver(boolean kvm, Images images, Path agent, Path workDirectory) throws IOException {
        if (Program.find(PROGRAM).isEmpty()) {
            throw new IOException(PROGRAM + " is not installed; Debian has it in qemu-system-x86");
        }
        Path kernelBuild = images.kernel(false);
        this.kvm = kvm;
        this.images = images;
        this.kernel = kernelBuild.resolve("vmlinux");
        this.initramfs = Files.createDirectories(workDirectory).resolve("initramfs");
        this.clockKilohertz = kvm ? 0 : hostClockKilohertz();
        Initramfs.write(initramfs, agent, kernelBuild.resolve("modules"));
    }

    @Override
    public Isolation isolation() {
        return kvm ? Isolation.QEMU : Isolation.QEMU_EMULATED;
    }

    @Override
    public void prepare(String imageId) throws IOException {
        images.blockImage(imageId);
    }

    @Override
    public DataSize memoryOverhead() {
        return DataSize.megabytes(kvm ? 256 : 512);
    }

    @Override
    public long hostTasks(int vcpus, int guestProcesses) {
        return 256L + vcpus;
    }

    @Override
    public HostProcess launch(Launch launch) throws IOException {
        int uid = FIRST_UID + random.nextInt(UIDS);
        LinkNamespace.createTaps(uid);
        LinkNamespace.raiseFirewall();
        Jail jail = jail(uid);
        jail.addDevice("/dev/net/tun");
        List<String> command = machine(launch.spec().vcpus(), launch.spec().memory(), "microvm");
        // The agent takes the first two by their order, and the others by name.
        addImage(jail, command, "base", images.blockImage(launch.spec().imageId()));
        addDisk(jail, command, "disk", launch.disk());
        addImage(jail, command, "modules", kernel.resolveSibling("modules.ext4"));
        for (int i = 0; i < launch.attached().size(); i++) {
            addDisk(jail, command, "drive" + i, launch.attached().get(i));
            String imageId = launch.spec().attachments().get(i).imageId();
            if (imageId != null) {
                addImage(jail, command, "base" + i, images.blockImage(imageId));
            }
        }
        Collections.addAll(
                command,
                "-netdev",
                "tap,id=guest,ifname=link0,script=no,downscript=no",
                "-device",
                "virtio-net-device,netdev=guest,mac=" + LinkNamespace.GUEST_MAC,
                "-netdev",
                "tap,id=agent,ifname=link1,script=no,downscript=no",
                "-device",
                "virtio-net-device,netdev=agent,mac=" + LinkNamespace.AGENT_MAC);
        // QEMU never uses its copies of the locks; it only has to hold them for as long as it lives.
        List<Descriptor> locks = new ArrayList<>();
        try {
            Program program =
                    new Program(launch.cgroup().entering(jail.confine(command, List.of()))).output(launch.console());
            for (Path disk : Stream.concat(Stream.of(launch.disk()), launch.attached().stream())
                    .toList()) {
                locks.add(DiskPool.lock(disk));
                program.descriptor(2 + locks.size(), locks.getLast());
            }
            return program.start();
        } finally {
            locks.forEach(Descriptor::close);
        }
    }

    private static void addImage(Jail jail, List<String> command, String name, Path file) throws IOException {
        jail.share(file, "/" + name);
        Collections.addAll(
                command,
                "-drive",
                "if=none,id=%s,file=/%s,format=raw,readonly=on".formatted(name, name),
                "-device",
                "virtio-blk-device,drive=%s,serial=%s".formatted(name, name));
    }

    private static void addDisk(Jail jail, List<String> command, String name, Path file) throws IOException {
        jail.give(file, "/" + name);
        Collections.addAll(
                command,
                "-drive",
                "if=none,id=%s,file=/%s,format=raw,cache=none,discard=unmap,werror=report".formatted(name, name),
                "-device",
                "virtio-blk-device,drive=%s,serial=%s,logical_block_size=4096,physical_block_size=4096"
                        .formatted(name, name));
    }

    /** Boots a guest with no disks or network. Returns why that failed, if it did. */
    public Optional<String> probe(Duration deadline) throws IOException {
        return Stage.run(() -> {
            Path file = Stage.ROOT.resolve("console");
            List<String> command = jail(FIRST_UID + random.nextInt(UIDS))
                    .confine(machine(1, DataSize.megabytes(256), "probe"), List.of());
            // Nothing records this guest, so it must end by itself even if the helper is killed.
            command.add(command.indexOf(PROGRAM), "timeout");
            command.addAll(
                    command.indexOf(PROGRAM),
                    List.of("--signal=KILL", "--foreground", Long.toString(deadline.toSeconds())));
            try (Descriptor _ = Namespaces.unshareNetwork();
                    Descriptor console =
                            Descriptor.open(file, Descriptor.READ_WRITE | Descriptor.CREATE | Descriptor.APPEND)) {
                int exitCode = new Program(command).output(console).start().finish(deadline.plusSeconds(5));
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

    private Jail jail(int uid) throws IOException {
        Jail jail = new Jail(uid);
        if (kvm) {
            jail.addDevice("/dev/kvm");
        }
        jail.share(kernel, "/vmlinux");
        jail.share(initramfs, "/initramfs");
        return jail;
    }

    private List<String> machine(int vcpus, DataSize memory, String agentMode) {
        // Calibrating against emulated timers sometimes hangs the boot.
        String clock = kvm ? "" : " tsc=reliable tsc_early_khz=" + clockKilohertz;
        return new ArrayList<>(List.of(
                PROGRAM,
                "-machine",
                "microvm,pit=off,pic=off,rtc=on",
                "-accel",
                // With a thread for each CPU, one now and then runs code that another is patching, and the kernel
                // panics.
                kvm ? "kvm" : "tcg,tb-size=128,thread=single",
                // Nested virtualization is a large surface that no sandbox needs.
                "-cpu",
                (kvm ? "host" : "max") + ",vmx=off,svm=off",
                "-smp",
                Integer.toString(vcpus),
                "-m",
                Long.toString(memory.toMegabytes()),
                "-nodefaults",
                "-no-user-config",
                "-no-reboot",
                "-display",
                "none",
                "-serial",
                "stdio",
                "-sandbox",
                "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny",
                "-global",
                "virtio-mmio.force-legacy=false",
                "-kernel",
                "/vmlinux",
                "-initrd",
                "/initramfs",
                "-append",
                "console=ttyS0 loglevel=3 panic=-1 reboot=t pci=off" + clock + " -- " + agentMode));
    }

    /** An emulated guest reads the host's time-stamp counter, whose rate the kernel shows only as twice it, in BogoMIPS. */
    private static long hostClockKilohertz() throws IOException {
        return Host.number(Path.of("/proc/cpuinfo"), "bogomips") * 500;
    }
}
