package dev.glovebox.machine.drivers;

import dev.glovebox.machine.DataSize;
import dev.glovebox.machine.GuestSpec;
import dev.glovebox.machine.Isolation;
import dev.glovebox.machine.disks.DiskPool;
import dev.glovebox.machine.images.Images;
import dev.glovebox.machine.linux.ControlSocket;
import dev.glovebox.machine.linux.Descriptor;
import dev.glovebox.machine.linux.Host;
import dev.glovebox.machine.linux.HostProcess;
import dev.glovebox.machine.linux.Jail;
import dev.glovebox.machine.linux.JailedFiles;
import dev.glovebox.machine.linux.PrivatePages;
import dev.glovebox.machine.linux.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Runs a guest on its own Linux kernel, in a QEMU microVM that has virtio block and network devices and no others.
 *
 * <p>Its memory is a private mapping of a file. To save it, QEMU writes the devices alone, and the changed pages go over
 * a clone of that file. A migration would read all of the memory, most of which a guest never touches.
 */
public final class QemuDriver implements Driver {
    public static final String PROGRAM = "qemu-system-x86_64";

    private static final String INCOMING = QemuMonitor.DIRECTORY + "/incoming";
    private static final String STATE_FILE = QemuMonitor.DIRECTORY + "/state";

    private final boolean kvm;
    private final Images images;
    private final Path program;
    private final MicroVm guest;
    private final long clockKilohertz;

    public QemuDriver(boolean kvm, Images images, Path agent, Path workDirectory) throws IOException {
        this.program = Program.find(PROGRAM)
                .orElseThrow(() -> new IOException(PROGRAM + " is not installed; Debian has it in qemu-system-x86"));
        this.kvm = kvm;
        this.images = images;
        this.guest = new MicroVm(images, agent, workDirectory);
        this.clockKilohertz = kvm ? 0 : hostClockKilohertz();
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
        Jail jail = jail();
        jail.addDevice("/dev/net/tun");
        jail.mount(QemuMonitor.DIRECTORY, "tmpfs", "size=16m,mode=700,uid=" + jail.uid());
        List<MicroVm.Disk> disks = guest.furnish(jail, launch);
        List<String> command = machine(launch.spec().vcpus(), launch.spec().memory());
        command.addAll(launch.image() == null ? kernel("microvm") : List.of("-incoming", "unix:" + INCOMING));
        Collections.addAll(
                command,
                "-object",
                "memory-backend-file,id=memory,mem-path=/%s,size=%dM,share=off,merge=off"
                        .formatted(MicroVm.MEMORY, launch.spec().memory().toMegabytes()),
                "-machine",
                "memory-backend=memory,suppress-vmdesc=on",
                "-qmp",
                "unix:" + QemuMonitor.SOCKET + ",server=on,wait=off",
                // The devices are saved with neither this nor a description.
                "-global",
                "migration.send-configuration=off");
        disks.forEach(disk -> command.addAll(options(disk)));
        MicroVm.TAPS.forEach(tap -> Collections.addAll(
                command,
                "-netdev",
                "tap,id=%s,ifname=%<s,script=no,downscript=no".formatted(tap.getKey()),
                "-device",
                "virtio-net-device,netdev=%s,mac=%s".formatted(tap.getKey(), tap.getValue())));

        HostProcess qemu = start(
                new Program(launch.cgroup().entering(jail.confine(command, List.of()))).output(launch.console()),
                disks);
        Path image = launch.image();
        if (image != null) {
            try {
                load(qemu, image.resolve(MicroVm.STATE));
            } catch (IOException e) {
                qemu.finish(Duration.ZERO);
                throw e;
            }
        }
        return qemu;
    }

    @Override
    public Fit fit(GuestSpec spec) throws IOException {
        return guest.fit(isolation(), program, spec);
    }

    @Override
    public void suspend(HostProcess runtime, Places places) throws IOException {
        execute(runtime, "stop", Map.of());
    }

    @Override
    public void save(HostProcess runtime, Places places, Path image) throws IOException {
        // Despite its name, it has nothing of Xen's.
        execute(runtime, "xen-save-devices-state", Map.of("filename", STATE_FILE, "live", false));
        JailedFiles.copy(runtime, STATE_FILE, image.resolve(MicroVm.STATE));
        DiskPool.copy(places.memory(), image.resolve(MicroVm.MEMORY));
        PrivatePages.overlay(runtime, places.memory(), image.resolve(MicroVm.MEMORY));
    }

    @Override
    public void proceed(HostProcess runtime, Places places) throws IOException {
        execute(runtime, "cont", Map.of());
    }

    /** Returns why a guest does not boot, if it does not. */
    Optional<String> probe(Duration deadline) throws IOException {
        return MicroVm.probe(deadline, (limit, console) -> {
            Jail jail = jail();
            guest.shareKernel(jail);
            List<String> command = Stream.of(limit, machine(1, DataSize.megabytes(256)), kernel("probe"))
                    .flatMap(List::stream)
                    .toList();
            return new Program(jail.confine(command, List.of())).output(console).start();
        });
    }

    /** As a migration that has no memory in it. */
    private static void load(HostProcess qemu, Path state) throws IOException {
        try (ControlSocket incoming = new ControlSocket(qemu, INCOMING, QemuMonitor.PATIENCE);
                QemuMonitor monitor = new QemuMonitor(qemu)) {
            incoming.send(Files.readAllBytes(state));
            Host.await(
                    QemuMonitor.PATIENCE,
                    () -> !monitor.execute("query-status", Map.of())
                            .path("status")
                            .asText()
                            .equals("inmigrate"));
            monitor.execute("cont", Map.of());
        }
    }

    private static void execute(HostProcess qemu, String command, Map<String, ?> arguments) throws IOException {
        try (QemuMonitor monitor = new QemuMonitor(qemu)) {
            monitor.execute(command, arguments);
        }
    }

    /** QEMU never uses its copies of the disks' locks; it only has to hold them for as long as it lives. */
    private static HostProcess start(Program program, List<MicroVm.Disk> disks) throws IOException {
        List<Descriptor> locks = new ArrayList<>();
        try {
            for (MicroVm.Disk disk : disks) {
                if (!disk.readOnly()) {
                    locks.add(DiskPool.lock(disk.file()));
                    program.descriptor(2 + locks.size(), locks.getLast());
                }
            }
            return program.start();
        } finally {
            locks.forEach(Descriptor::close);
        }
    }

    private static List<String> options(MicroVm.Disk disk) {
        return List.of(
                "-drive",
                "if=none,id=%s,file=/%<s,format=raw,".formatted(disk.name())
                        + (disk.readOnly() ? "readonly=on" : "cache=none,discard=unmap,werror=report"),
                "-device",
                "virtio-blk-device,drive=" + disk.name()
                        + (disk.readOnly() ? "" : ",logical_block_size=4096,physical_block_size=4096"));
    }

    private Jail jail() throws IOException {
        Jail jail = Jail.withPrograms(guest.newUid());
        if (kvm) {
            jail.addDevice("/dev/kvm");
        }
        return jail;
    }

    private List<String> machine(int vcpus, DataSize memory) {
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
                "virtio-mmio.force-legacy=false"));
    }

    private List<String> kernel(String agentMode) {
        // Calibrating against emulated timers sometimes hangs the boot.
        String clock = kvm ? "" : " tsc=reliable tsc_early_khz=" + clockKilohertz;
        return List.of(
                "-kernel",
                "/vmlinux",
                "-initrd",
                "/initramfs",
                "-append",
                MicroVm.commandLine("reboot=t" + clock, agentMode));
    }

    /** An emulated guest reads the host's time-stamp counter, whose rate the kernel shows only as twice it, in BogoMIPS. */
    private static long hostClockKilohertz() throws IOException {
        return Host.number(Path.of("/proc/cpuinfo"), "bogomips") * 500;
    }
}
