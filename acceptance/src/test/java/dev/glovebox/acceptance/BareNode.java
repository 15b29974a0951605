package dev.glovebox.acceptance;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.machine.DataSize;
import dev.glovebox.machine.GuestSpec;
import dev.glovebox.machine.Image;
import dev.glovebox.machine.Machine;
import dev.glovebox.machine.MachineException;
import dev.glovebox.machine.helper.BareHelper;
import dev.glovebox.machine.linux.Descriptor;
import dev.glovebox.machine.linux.HostProcess;
import dev.glovebox.machine.linux.MessageSocket;
import dev.glovebox.machine.linux.Program;
import dev.glovebox.sandboxes.agent.Agent;
import dev.glovebox.sandboxes.agent.Frame;
import dev.glovebox.sandboxes.agent.Link;
import dev.glovebox.sandboxes.disks.ChunkedDisks;
import dev.glovebox.sandboxes.disks.DiskStore;
import dev.glovebox.store.BlobStore;
import dev.glovebox.store.Database;
import dev.glovebox.store.Ids;
import dev.glovebox.store.MasterKey;
import dev.glovebox.store.RootKey;
import dev.glovebox.store.Secret;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** A real root helper in a directory of its own, with the test as its server. */
final class BareNode implements AutoCloseable {
    static final Path SHARED_CACHE = Path.of(System.getenv().getOrDefault("GLOVEBOX_CACHE_DIR", "/var/cache/glovebox"));

    private static final Secret KEY = new Secret("k".repeat(42) + "A=");

    private final String name;
    private final Path home;
    private final Path cache;
    private final MessageSocket socket;
    private final HostProcess helper;
    private final Machine machine;

    BareNode(String name, Path home, Path cache, long diskReserve) throws IOException {
        this.name = name;
        this.home = Files.createDirectories(home);
        this.cache = cache;
        Path app = Shell.ROOT.resolve(".build/current").toRealPath();
        List<Object> command = new ArrayList<>();
        if (Files.exists(Path.of("/sys/fs/cgroup/cgroup.controllers"))
                && Files.exists(Path.of("/run/systemd/system"))) {
            Collections.addAll(command, "systemd-run", "--quiet", "--scope", "--collect", "--property=Delegate=yes");
        }
        Collections.addAll(command, "unshare", "--mount", "--propagation", "slave", app.resolve("jdk/bin/java"));
        Collections.addAll(command, "@" + app.resolve("java.options"), "-XX:TieredStopAtLevel=1", "-Xmx256m");
        Collections.addAll(command, "-cp", System.getProperty("java.class.path"), BareHelper.class.getName());
        Collections.addAll(command, home.resolve("machine"), cache, app.resolve("agent"), KEY.reveal(), diskReserve);
        MessageSocket.Pair pair = MessageSocket.pair();
        try (Descriptor far = pair.far();
                Descriptor log = Descriptor.open(home.resolve("log"), Descriptor.READ_WRITE | Descriptor.CREATE)) {
            this.helper = new Program(command)
                    .output(log)
                    .descriptor(Machine.INHERITED_DESCRIPTOR, far)
                    .start();
        }
        this.socket = pair.near();
        this.machine = Machine.over(socket, () -> {});
    }

    /** A cache directory that has only those of the shared one's builds whose names start so. */
    static Path cacheWith(Path directory, String... builds) throws IOException {
        for (String part : List.of("v1/builds", "v1/current")) {
            Path links = Files.createDirectories(directory.resolve(part));
            try (var shared =
                    Files.newDirectoryStream(SHARED_CACHE.resolve(part), "{" + String.join(",", builds) + "}-*")) {
                for (Path entry : shared) {
                    Files.createSymbolicLink(links.resolve(entry.getFileName()), entry);
                }
            }
        }
        return directory;
    }

    Machine machine() {
        return machine;
    }

    /** Each is as after a restart of the server. */
    DiskStore disks(Database database, BlobStore blobs, InstantSource clock) throws IOException {
        return disks(database, blobs, Duration.ZERO, clock);
    }

    DiskStore disks(Database database, BlobStore blobs, Duration grace, InstantSource clock) throws IOException {
        MasterKey key = MasterKey.parse("the key", RootKey.parse("the key", KEY).forServer());
        return new ChunkedDisks(name, machine, database, blobs, key, home.resolve("server"), grace, clock);
    }

    /** In the pool, which only the helper has mounted. */
    Path file(String diskId) {
        return Path.of("/proc/%d/root%s/machine/disks/%s.host.v1.ext4".formatted(helper.pid(), home, diskId));
    }

    /** Lists names, owners, modes, times and links, and sums the content. */
    String describeBuild(String imageId) {
        return new Shell()
                .in(cache.resolve("v1/builds").resolve(imageId))
                .bash("""
                find . -printf '%p %y %U:%G %m %T@ %n %l\\n' | sort
                find . -type f -exec sha256sum {} + | sort""")
                .succeeded();
    }

    /** Runs a script as root in a new guest, whose disk then gets that id. Returns what it printed. */
    String run(Image image, String fromDisk, String script, String toDisk) throws IOException, MachineException {
        String id = "sbx_" + Ids.randomHex(8);
        String disk = GuestSpec.WORKING + Ids.randomHex(8);
        machine.start(new GuestSpec(id, disk, fromDisk, image.id(), 1, DataSize.megabytes(1024), List.of()));
        Agent agent = new Agent(machine, id, new Secret(Ids.randomHex(Agent.KEY_BYTES)));
        agent.configure(Agent.User.of(image), 256, InstantSource.system(), Duration.ofMinutes(1));
        StringBuilder printed = new StringBuilder();
        try (Link link = agent.open()) {
            List<String> line = List.of("/bin/sh", "-ec", script);
            agent.start(link, "cmd_1", Agent.User.ROOT, "/", false, line, List.of("PATH=" + image.path()));
            Frame frame = link.receive();
            for (; frame.type() != Frame.EXIT; frame = link.receive()) {
                printed.append(UTF_8.decode(frame.payload()));
            }
            assertThat(frame.payload().getInt()).as(printed.toString()).isZero();
        }
        agent.shutDown(true);
        machine.stop(id);
        machine.renameDisk(disk, toDisk);
        return printed.toString();
    }

    @Override
    public void close() throws IOException {
        socket.shutDown();
        int code = helper.finish(Duration.ofMinutes(1));
        socket.close();
        assertThat(code).as(Files.readString(home.resolve("log"))).isZero();
    }
}
