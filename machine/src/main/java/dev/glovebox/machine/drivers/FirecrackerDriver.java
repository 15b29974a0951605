package dev.glovebox.machine.drivers;

import dev.glovebox.machine.DataSize;
import dev.glovebox.machine.GuestSpec;
import dev.glovebox.machine.Isolation;
import dev.glovebox.machine.disks.DiskPool;
import dev.glovebox.machine.images.Images;
import dev.glovebox.machine.linux.Descriptor;
import dev.glovebox.machine.linux.HostProcess;
import dev.glovebox.machine.linux.Jail;
import dev.glovebox.machine.linux.JailedFiles;
import dev.glovebox.machine.linux.Program;
import dev.glovebox.machine.linux.Stage;
import dev.glovebox.machine.protocol.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * Runs a guest in a Firecracker microVM, under its jailer. The jailer starts in the guest's cgroup and network
 * namespace, and adds a uid, a root directory and a pid namespace of its own.
 *
 * <p>Each capture has Firecracker write the pages that changed since the last into the guest's own memory file, which
 * is then cloned. A full snapshot would write all of the memory, most of which a guest never touches.
 */
public final class FirecrackerDriver implements Driver {
    private static final String ID = "guest";
    private static final Path JAILS = Stage.ROOT.resolve("jails");
    private static final Duration PATIENCE = Duration.ofMinutes(1);
    private static final int MAX_VCPUS = 32;
    private static final long CONSOLE_BYTES_A_SECOND = 16 * 1024;

    private final FirecrackerPrograms programs;
    private final FirecrackerSettings settings;
    private final Images images;
    private final MicroVm guest;

    FirecrackerDriver(
            FirecrackerPrograms programs, FirecrackerSettings settings, Images images, Path agent, Path workDirectory)
            throws IOException {
        this.programs = programs;
        this.settings = settings;
        this.images = images;
        this.guest = new MicroVm(images, agent, workDirectory);
    }

    @Override
    public Isolation isolation() {
        return Isolation.FIRECRACKER;
    }

    @Override
    public void prepare(String imageId) throws IOException {
        images.blockImage(imageId);
    }

    /** Its disks go through the host's page cache, which needs room. */
    @Override
    public DataSize memoryOverhead() {
        return DataSize.megabytes(256);
    }

    @Override
    public long hostTasks(int vcpus, int guestProcesses) {
        return 32L + vcpus;
    }

    @Override
    public HostProcess launch(Launch launch) throws IOException {
        if (launch.spec().vcpus() > MAX_VCPUS) {
            throw new IOException("Firecracker gives a guest at most " + MAX_VCPUS + " vCPUs");
        }
        Jail jail = jail();
        List<MicroVm.Disk> disks = guest.furnish(jail, launch);
        Path image = launch.image();
        if (image != null) {
            jail.share(image.resolve(MicroVm.STATE), "/saved");
        }
        long largest = launch.spec().memory().bytes();
        for (MicroVm.Disk disk : disks) {
            if (!disk.readOnly()) {
                // The jailer closes every descriptor, so all that can be done with the lock is to wait for it.
                DiskPool.lock(disk.file()).close();
                largest = Math.max(largest, Files.size(disk.file()));
            }
        }
        HostProcess firecracker = start(jail, launch.cgroup()::entering, launch.console(), largest);
        try (FirecrackerApi api = new FirecrackerApi(firecracker, PATIENCE)) {
            api.put("/serial", Map.of("rate_limiter", eachSecond(CONSOLE_BYTES_A_SECOND)));
            if (image == null) {
                addDevices(api, disks);
                boot(api, launch.spec().vcpus(), launch.spec().memory(), "microvm");
            } else {
                api.put(
                        "/snapshot/load",
                        Map.of(
                                "snapshot_path",
                                "/saved",
                                "mem_backend",
                                Map.of("backend_type", "File", "backend_path", "/" + MicroVm.MEMORY),
                                "track_dirty_pages",
                                true,
                                "resume_vm",
                                true));
            }
            return firecracker;
        } catch (IOException e) {
            firecracker.finish(Duration.ZERO);
            throw e;
        }
    }

    @Override
    public Fit fit(GuestSpec spec) throws IOException {
        return guest.fit(isolation(), programs.firecracker(), spec);
    }

    @Override
    public void suspend(HostProcess runtime, Places places) throws IOException {
        call(runtime, "PATCH", "/vm", Map.of("state", "Paused"));
    }

    @Override
    public void save(HostProcess runtime, Places places, Path image) throws IOException {
        call(
                runtime,
                "PUT",
                "/snapshot/create",
                Map.of(
                        "snapshot_type",
                        "Diff",
                        "snapshot_path",
                        "/" + MicroVm.STATE,
                        "mem_file_path",
                        "/" + MicroVm.MEMORY));
        JailedFiles.copy(runtime, "/" + MicroVm.STATE, image.resolve(MicroVm.STATE));
        DiskPool.copy(places.memory(), image.resolve(MicroVm.MEMORY));
    }

    @Override
    public void proceed(HostProcess runtime, Places places) throws IOException {
        call(runtime, "PATCH", "/vm", Map.of("state", "Resumed"));
    }

    /** Returns why a guest does not boot, if it does not. */
    Optional<String> probe(Duration deadline) throws IOException {
        return MicroVm.probe(deadline, (limit, console) -> {
            Jail jail = jail();
            guest.shareKernel(jail);
            Files.write(
                    root().resolve("probe.json"),
                    Json.write(Map.of(
                            "boot-source",
                            bootSource("probe"),
                            "machine-config",
                            machine(1, DataSize.megabytes(256)),
                            "drives",
                            List.of())));
            return new Program(Stream.of(
                                    limit,
                                    jailer(jail),
                                    List.of("--", "--level", "Error", "--no-api", "--config-file", "/probe.json"))
                            .flatMap(List::stream)
                            .toList())
                    .output(console)
                    .start();
        });
    }

    private HostProcess start(Jail jail, UnaryOperator<List<String>> confining, Descriptor console, long largestFile)
            throws IOException {
        List<String> command = new ArrayList<>(jailer(jail));
        Collections.addAll(
                command,
                "--resource-limit",
                "fsize=" + largestFile,
                "--resource-limit",
                "no-file=256",
                "--new-pid-ns",
                "--",
                "--level",
                "Warning",
                "--api-sock",
                FirecrackerApi.SOCKET);
        if (new Program(confining.apply(command)).output(console).start().finish(PATIENCE) != 0) {
            throw new IOException("the jailer failed");
        }
        return HostProcess.find(Integer.parseInt(
                        Files.readString(root().resolve(programs.firecracker().getFileName() + ".pid"))
                                .strip()))
                .orElseThrow(() -> new IOException("Firecracker ended at once"));
    }

    private List<String> jailer(Jail jail) {
        String uid = Integer.toString(jail.uid());
        return List.of(
                programs.jailer().toString(),
                "--id",
                ID,
                "--exec-file",
                programs.firecracker().toString(),
                "--uid",
                uid,
                "--gid",
                uid,
                "--chroot-base-dir",
                JAILS.toString());
    }

    /** It has room for the jailer's copy of the program, and for the devices' saved state. */
    private Jail jail() throws IOException {
        return new Jail(root(), guest.newUid(), Files.size(programs.firecracker()) + (16 << 20));
    }

    private Path root() {
        return JAILS.resolve(programs.firecracker().getFileName()).resolve(ID).resolve("root");
    }

    private void addDevices(FirecrackerApi api, List<MicroVm.Disk> disks) throws IOException {
        for (MicroVm.Disk disk : disks) {
            api.put(
                    "/drives/" + disk.name(),
                    Map.of(
                            "drive_id",
                            disk.name(),
                            "path_on_host",
                            "/" + disk.name(),
                            "is_root_device",
                            false,
                            "is_read_only",
                            disk.readOnly(),
                            // The default drops the guest's flushes.
                            "cache_type",
                            "Writeback",
                            "rate_limiter",
                            Map.of(
                                    "bandwidth",
                                    eachSecond(settings.diskRate().bytes()),
                                    "ops",
                                    eachSecond(settings.diskOperations()))));
        }
        Map<String, ?> limiter =
                Map.of("bandwidth", eachSecond(settings.linkRate().bytes()));
        for (Map.Entry<String, String> tap : MicroVm.TAPS) {
            api.put(
                    "/network-interfaces/" + tap.getKey(),
                    Map.of(
                            "iface_id",
                            tap.getKey(),
                            "host_dev_name",
                            tap.getKey(),
                            "guest_mac",
                            tap.getValue(),
                            "rx_rate_limiter",
                            limiter,
                            "tx_rate_limiter",
                            limiter));
        }
    }

    private static void boot(FirecrackerApi api, int vcpus, DataSize memory, String agentMode) throws IOException {
        api.put("/machine-config", machine(vcpus, memory));
        api.put("/boot-source", bootSource(agentMode));
        api.put("/actions", Map.of("action_type", "InstanceStart"));
    }

    private static Map<String, ?> machine(int vcpus, DataSize memory) {
        return Map.of(
                "vcpu_count", vcpus, "mem_size_mib", memory.toMegabytes(), "smt", false, "track_dirty_pages", true);
    }

    private static Map<String, ?> bootSource(String agentMode) {
        return Map.of(
                "kernel_image_path",
                "/vmlinux",
                "initrd_path",
                "/initramfs",
                "boot_args",
                MicroVm.commandLine("reboot=k", agentMode));
    }

    private static Map<String, Long> eachSecond(long tokens) {
        return Map.of("size", tokens, "refill_time", 1000L);
    }

    private static void call(HostProcess runtime, String method, String path, Map<String, ?> body) throws IOException {
        try (FirecrackerApi api = new FirecrackerApi(runtime, MicroVm.SAVE_DEADLINE)) {
            api.call(method, path, body);
        }
    }
}
