package dev.glovebox.machine.drivers;

import dev.glovebox.machine.DataSize;
import dev.glovebox.machine.GuestSpec;
import dev.glovebox.machine.Isolation;
import dev.glovebox.machine.disks.DiskPool;
import dev.glovebox.machine.disks.Headroom;
import dev.glovebox.machine.images.Images;
import dev.glovebox.machine.linux.Descriptor;
import dev.glovebox.machine.linux.Host;
import dev.glovebox.machine.linux.HostProcess;
import dev.glovebox.machine.linux.LoopDevice;
import dev.glovebox.machine.linux.Mounts;
import dev.glovebox.machine.linux.Program;
import dev.glovebox.machine.linux.Stage;
import dev.glovebox.machine.protocol.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Runs a guest on gVisor's application kernel, over a root that the host joins with overlayfs. */
public final class GvisorDriver implements Driver {

    /** They hold inside gVisor's kernel only. Raw sockets are left out, as runsc leaves them out. */
    private static final List<String> CAPABILITIES = Stream.of(
                    "AUDIT_WRITE",
                    "CHOWN",
                    "DAC_OVERRIDE",
                    "DAC_READ_SEARCH",
                    "FOWNER",
                    "FSETID",
                    "IPC_LOCK",
                    "IPC_OWNER",
                    "KILL",
                    "MKNOD",
                    "NET_ADMIN",
                    "NET_BIND_SERVICE",
                    "SETFCAP",
                    "SETGID",
                    "SETPCAP",
                    "SETUID",
                    "SYS_ADMIN",
                    "SYS_CHROOT",
                    "SYS_NICE",
                    "SYS_PTRACE")
            .map(name -> "CAP_" + name)
            .toList();

    private static final Pattern DELETED_FILE =
            Pattern.compile("gofer\\.dentry\\(\"([ -~]{1,300}?)\"\\)\\.beforeSave: deleted");
    private static final Path STATE = Stage.ROOT.resolve("state");
    private static final String ID = "guest";
    private static final String AGENT = "Glovebox version";

    private final Path runsc;
    private final Images images;
    private final AgentBuilds agents;

    public GvisorDriver(Path runsc, Images images, Path agent, Path workDirectory) throws IOException {
        this.runsc = runsc;
        this.images = images;
        this.agents = new AgentBuilds(agent, workDirectory);
    }

    @Override
    public Isolation isolation() {
        return Isolation.GVISOR;
    }

    @Override
    public void prepare(String imageId) {}

    @Override
    public DataSize memoryOverhead() {
        return DataSize.megabytes(256);
    }

    /** Each guest process takes a few host threads. The limit inside the guest is met first, except by its root. */
    @Override
    public long hostTasks(int vcpus, int guestProcesses) {
        return 256 + 4L * guestProcesses + 32L * vcpus;
    }

    @Override
    public HostProcess launch(Launch launch) throws IOException {
        Map<String, Object> spec = LinkNamespace.createVeth(
                () -> runtimeSpec(mount("rootfs", launch.disk(), launch.spec().imageId()), mountAll(launch)));
        Files.write(Stage.ROOT.resolve("config.json"), Json.write(spec));
        bindState(launch.places());
        // The release of July 2024 takes any namespace in which it sees these settings for the host's, and refuses it.
        Mounts.mount("empty", Path.of("/proc/sys/net"), "tmpfs", Mounts.READ_ONLY, "");

        // The cgroup is the helper's business, so runsc learns the guest's size from what it sees of the host.
        Path memory = Files.writeString(
                Stage.ROOT.resolve("meminfo"),
                "MemTotal: " + launch.spec().memory().bytes() / 1024 + " kB\n");
        Mounts.bind(memory, Path.of("/proc/meminfo"), Mounts.READ_ONLY);
        BitSet allCpus = Host.cpus();
        boolean narrowed = launch.spec().vcpus() < allCpus.cardinality();
        if (narrowed) {
            Host.setCpus(0, someOf(allCpus, launch.spec().vcpus()));
        }

        Path pidFile = Stage.ROOT.resolve("pid");
        List<String> command =
                command(launch.image() == null ? List.of("run") : List.of("restore", "--image-path=" + launch.image()));
        command.addAll(List.of("--detach", "--bundle=" + Stage.ROOT, "--pid-file=" + pidFile, ID));
        if (new Program(launch.cgroup().entering(command))
                        .output(launch.console())
                        .start()
                        .finish(Duration.ofMinutes(2))
                != 0) {
            throw new IOException("runsc failed");
        }
        if (narrowed) {
            // It has counted them. The cgroup's quota is the limit, and any free CPU may serve it.
            for (int thread : launch.cgroup().threads()) {
                Host.setCpus(thread, allCpus);
            }
        }
        LinkNamespace.claimVeth();
        return HostProcess.find(Integer.parseInt(Files.readString(pidFile).strip()))
                .orElseThrow(() -> new IOException("runsc ended at once"));
    }

    @Override
    public List<Path> mountPoints(GuestSpec spec) {
        return Stream.concat(
                        Stream.of("rootfs"),
                        IntStream.range(0, spec.attachments().size())
                                .filter(i -> !spec.attachments().get(i).frozen())
                                .mapToObj(i -> "drive" + i))
                .map(GvisorDriver::mountPoint)
                .toList();
    }

    @Override
    public Fit fit(GuestSpec spec) throws IOException {
        return fit(spec, null);
    }

    @Override
    public Fit fit(GuestSpec spec, @Nullable Fit saved) throws IOException {
        return Fit.of(Isolation.GVISOR, runsc, Map.of(AGENT, agentOf(saved)));
    }

    @Override
    public void suspend(HostProcess runtime, Places places) throws IOException {
        control(places, "pause");
    }

    /** It resets the guest's connections with the outside, which it cannot save. */
    @Override
    public void save(HostProcess runtime, Places places, Path image) throws IOException {
        try {
            control(places, "checkpoint", "--leave-running", "--compression=none", "--image-path=" + image);
        } catch (IOException e) {
            String printed = String.valueOf(e.getMessage());
            Matcher deleted = DELETED_FILE.matcher(printed);
            throw new IOException(
                    deleted.find()
                            ? "gVisor cannot save a program that has a deleted file open, and one has /"
                                    + deleted.group(1)
                            : printed.lines().findFirst().orElse(""),
                    e);
        }
    }

    @Override
    public void proceed(HostProcess runtime, Places places) throws IOException {
        try {
            control(places, "resume");
        } catch (IOException e) {
            if (!String.valueOf(e.getMessage()).contains("in state running")) {
                throw e;
            }
        }
    }

    /**
     * Returns the directory that has the disk's files.
     *
     * @param imageId what lies beneath them, if anything does
     */
    private Path mount(String name, Path file, @Nullable String imageId) throws IOException {
        int flags = Mounts.NO_SETUID | Mounts.NO_DEVICES | Mounts.NO_ACCESS_TIMES;
        Path disk = mountPoint(name);
        Path base = Stage.ROOT.resolve(name + "-base");
        DiskPool.addMissingJournal(file);
        try (Descriptor locked = DiskPool.lock(file);
                LoopDevice device = LoopDevice.attach(locked)) {
            Mounts.mount(device.path(), disk, "ext4", flags, "discard,noinit_itable,data_err=abort");
        }
        if (imageId == null) {
            return disk.resolve("upper");
        }
        // Bound first, because a comma or colon in the cache's path would change the meaning of the options.
        Mounts.bind(images.tree(imageId), base, Mounts.READ_ONLY);
        Headroom.lend(disk, () -> {
            Mounts.mount(
                    "overlay",
                    Stage.ROOT.resolve(name),
                    "overlay",
                    flags,
                    "lowerdir=%s,upperdir=%s/upper,workdir=%s/work,index=off,metacopy=off,redirect_dir=on"
                            .formatted(base, disk, disk));
            return true;
        });
        return Stage.ROOT.resolve(name);
    }

    private String agentOf(@Nullable Fit fit) {
        return agents.choose(fit == null ? null : fit.parts().get(AGENT));
    }

    private static Path mountPoint(String name) {
        return Stage.ROOT.resolve(name + "-disk");
    }

    private List<Map<String, Object>> mountAll(Launch launch) throws IOException {
        List<Map<String, Object>> mounts = new ArrayList<>(List.of(
                entry("/.glovebox", "bind", agents.directory(agentOf(launch.fit())), "ro"),
                entry("/dev/shm", "tmpfs", "shm", "mode=1777"),
                entry("/sys/fs/cgroup", "cgroup", "cgroup")));
        for (int i = 0; i < launch.attached().size(); i++) {
            GuestSpec.Attachment attachment = launch.spec().attachments().get(i);
            mounts.add(entry(
                    "/.glovebox/drives/" + i,
                    "bind",
                    mount("drive" + i, launch.attached().get(i), attachment.imageId()),
                    attachment.frozen() ? "ro" : "rw"));
        }
        return mounts;
    }

    private void control(Places places, String... words) throws IOException {
        List<String> command = command(List.of(words));
        command.add(ID);
        Stage.run(() -> {
            bindState(places);
            return new Program(command).runFor(Duration.ofMinutes(10), 0);
        });
    }

    private List<String> command(List<String> words) {
        List<String> command = new ArrayList<>(List.of(
                runsc.toString(),
                "--root=" + STATE,
                "--platform=systrap",
                "--network=sandbox",
                "--net-disconnect-ok",
                "--overlay2=none",
                "--ignore-cgroups"));
        command.addAll(words);
        return command;
    }

    /** At a short path, because runsc keeps its control socket there. */
    private static void bindState(Places places) throws IOException {
        Mounts.bind(places.stateDirectory(), STATE, 0);
    }

    private static Map<String, Object> entry(String destination, String type, Object source, String... options) {
        return Map.of(
                "destination", destination, "type", type, "source", source.toString(), "options", List.of(options));
    }

    private static Map<String, Object> runtimeSpec(Path root, List<Map<String, Object>> mounts) {
        return Map.of(
                "ociVersion",
                "1.0.2",
                "hostname",
                "sandbox",
                "root",
                Map.of("path", root.toString()),
                "process",
                Map.of(
                        "args", List.of("/.glovebox/agent", "gvisor"),
                        "cwd", "/",
                        "user", Map.of("uid", 0, "gid", 0),
                        "capabilities",
                                Map.of("bounding", CAPABILITIES, "effective", CAPABILITIES, "permitted", CAPABILITIES),
                        "rlimits", List.of(Map.of("type", "RLIMIT_NOFILE", "soft", 65536, "hard", 65536))),
                "mounts",
                mounts,
                "linux",
                Map.of(
                        "namespaces",
                        List.of(
                                Map.of("type", "pid"),
                                Map.of("type", "mount"),
                                Map.of("type", "ipc"),
                                Map.of("type", "uts"),
                                // runsc opens this itself, and was started in the guest's namespace.
                                Map.of("type", "network", "path", "/proc/self/ns/net"))));
    }

    private static BitSet someOf(BitSet cpus, int count) {
        List<Integer> shuffled = new ArrayList<>(cpus.stream().boxed().toList());
        Collections.shuffle(shuffled);
        BitSet some = new BitSet();
        shuffled.subList(0, count).forEach(some::set);
        return some;
    }
}
