package dev.glovebox.machine.helper;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonMappingException;
import dev.glovebox.machine.DataSize;
import dev.glovebox.machine.GuestEnding;
import dev.glovebox.machine.GuestSpec;
import dev.glovebox.machine.GuestStatus;
import dev.glovebox.machine.GuestUsage;
import dev.glovebox.machine.Isolation;
import dev.glovebox.machine.LinkSocket;
import dev.glovebox.machine.MachineException;
import dev.glovebox.machine.cgroups.Cgroup;
import dev.glovebox.machine.drivers.Driver;
import dev.glovebox.machine.drivers.LinkNamespace;
import dev.glovebox.machine.linux.Descriptor;
import dev.glovebox.machine.linux.ErrnoException;
import dev.glovebox.machine.linux.ExitWatcher;
import dev.glovebox.machine.linux.Host;
import dev.glovebox.machine.linux.HostProcess;
import dev.glovebox.machine.linux.Namespaces;
import dev.glovebox.machine.linux.Sockets;
import dev.glovebox.machine.linux.Stage;
import dev.glovebox.machine.protocol.Json;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One running guest. Its mounts, loop device and network namespace belong to its processes and go when they do, so
 * ending it means killing its cgroup. Its record lets a later helper adopt it, or finish clearing it away.
 */
final class Guest {
    private static final int FORMAT = 1;
    private static final int CONSOLE_BYTES = 2000;
    /** It has a timer of its own that ticks every millisecond. */
    private static final int GVISOR_IDLE_PERCENT = 2;

    private static final Duration KILL_DEADLINE = Duration.ofMinutes(1);
    private static final String RECORD_FILE = "guest.json";

    /** Saved before anything is made, and again once the runtime is known. */
    record Saved(
            int format,
            GuestSpec spec,
            Isolation isolation,
            String disk,
            @Nullable List<String> attached,
            Cgroup cgroup,
            String bootId,
            HostProcess.@Nullable Identity runtime) {}

    private final Path directory;
    private final Saved saved;

    // Guarded by this.

    private @Nullable HostProcess runtime;
    private @Nullable Descriptor network;
    private @Nullable Descriptor console;
    private Runnable cancelWatch = () -> {};
    private boolean stopped;

    private volatile GuestEnding.@Nullable Cause killedFor;

    private Guest(Path directory, Saved saved) {
        this.directory = directory;
        this.saved = saved;
    }

    static Guest plan(
            Path directory, GuestSpec spec, Isolation isolation, Path disk, List<Path> attached, Cgroup cgroup)
            throws IOException {
        return new Guest(
                directory,
                new Saved(
                        FORMAT,
                        spec,
                        isolation,
                        disk.toString(),
                        attached.stream().map(Path::toString).toList(),
                        cgroup,
                        Host.bootId(),
                        null));
    }

    /** Empty, and cleared away, if the directory has no whole record: then nothing was made, or the host lost power. */
    static Optional<Guest> adopt(Path directory) throws IOException {
        Saved saved;
        try {
            saved = Json.load(directory.resolve(RECORD_FILE), Saved.class);
        } catch (NoSuchFileException | JsonMappingException e) {
            if (e instanceof NoSuchFileException || Files.size(directory.resolve(RECORD_FILE)) == 0) {
                Host.deleteTree(directory);
                return Optional.empty();
            }
            throw e;
        }
        if (saved.format() != FORMAT) {
            throw new IOException(directory + " was written by a newer Glovebox");
        }
        Guest guest = new Guest(directory, saved);
        HostProcess.Identity identity = saved.runtime();
        if (identity != null && saved.bootId().equals(Host.bootId())) {
            guest.hold(HostProcess.find(identity).orElse(null));
        }
        return Optional.of(guest);
    }

    private synchronized void hold(@Nullable HostProcess process) throws IOException {
        runtime = process;
        if (process != null) {

            try {
                network = Descriptor.open(Path.of("/proc/" + process.pid() + "/ns/net"), Descriptor.READ);
            } catch (ErrnoException e) {
                if (isRunning()) {
                    throw e;
                }
            }
        }
    }

    /** @param makeDisks runs once the record is there, by which they would be cleared away */
    synchronized void start(Driver driver, int guestProcesses, Stage.Task<?> makeDisks) throws IOException {
        if (stopped) {
            throw new IOException("it was stopped before it started");
        }
        GuestSpec spec = saved.spec();
        Cgroup cgroup = saved.cgroup();
        Path state = Files.createDirectories(directory.resolve("state"));
        Json.save(directory.resolve(RECORD_FILE), saved);
        makeDisks.run();
        cgroup.create();
        cgroup.limitCpus(spec.vcpus());
        cgroup.limitMemory(
                new DataSize(spec.memory().bytes() + driver.memoryOverhead().bytes()));
        cgroup.limitTasks(driver.hostTasks(spec.vcpus(), guestProcesses));

        HostProcess started = Stage.run(() -> {
            // On the stage's small tmpfs, so that a guest cannot fill the host's disk through it.
            Descriptor file = Descriptor.open(
                    Stage.ROOT.resolve("console"), Descriptor.READ_WRITE | Descriptor.CREATE | Descriptor.APPEND);
            console = file;
            network = Namespaces.unshareNetwork();
            return driver.launch(new Driver.Launch(spec, disk(), attached(), cgroup, file, state));
        });
        runtime = started;

        Json.save(
                directory.resolve(RECORD_FILE),
                new Saved(
                        FORMAT,
                        spec,
                        saved.isolation(),
                        saved.disk(),
                        saved.attached(),
                        cgroup,
                        saved.bootId(),
                        started.identity()));
    }

    synchronized void onExit(ExitWatcher watcher, Runnable listener) throws IOException {
        if (runtime != null) {
            cancelWatch = watcher.watch(runtime, listener);
        }
    }

    synchronized GuestStatus status() throws IOException {
        if (!isRunning()) {
            return GuestStatus.ENDED;
        }
        return cause() == null ? GuestStatus.RUNNING : GuestStatus.OVER_LIMIT;
    }

    synchronized GuestUsage usage() throws IOException {
        if (stopped || !saved.cgroup().exists()) {
            return GuestUsage.GONE;
        }
        LinkNamespace.Bytes bytes = network == null ? new LinkNamespace.Bytes(0, 0) : LinkNamespace.bytes(network);
        return new GuestUsage(
                isRunning(),
                saved.cgroup().cpuMillis(),
                saved.isolation().isMicroVm() ? 0 : GVISOR_IDLE_PERCENT,
                bytes.toGuest(),
                bytes.fromGuest());
    }

    private synchronized boolean isRunning() throws IOException {
        return runtime != null && !runtime.awaitExit(Duration.ZERO);
    }

    /** @param kind null for a TCP socket with which to call the agent */
    synchronized Descriptor openSocket(@Nullable LinkSocket kind) throws IOException, MachineException {
        if (network == null || !isRunning()) {
            throw notRunning();
        }
        return kind == null ? Sockets.stream(network) : LinkNamespace.openSocket(network, kind);
    }

    static MachineException notRunning() {
        return new MachineException(MachineException.Kind.NOT_RUNNING, "the sandbox is not running");
    }

    /** Needs no lock, so that a watchdog is never held up by a slow start or stop. */
    void kill(GuestEnding.Cause cause) throws IOException {
        killedFor = cause;
        killAll();
    }

    /** May be tried again after a failure. */
    synchronized GuestEnding stop() throws IOException {
        Cgroup cgroup = saved.cgroup();
        cancelWatch.run();
        if (stopped) {
            return new GuestEnding(null, "");
        }
        GuestEnding.Cause cause = cause();
        if (runtime != null) {
            // First, because it may not have entered the cgroup yet.
            runtime.signal(HostProcess.SIGKILL);
            runtime.finish(KILL_DEADLINE);
            runtime = null;
        }
        if (!Host.await(KILL_DEADLINE, () -> killAll() == 0)) {
            throw new IOException("its processes do not end");
        }

        GuestEnding ending = new GuestEnding(cause, consoleEnd());
        Stream.of(network, console).filter(Objects::nonNull).forEach(Descriptor::close);
        console = null;
        network = null;
        if (!Host.await(KILL_DEADLINE, cgroup::tryRemove)) {
            throw new IOException("its cgroup is still in use");
        }
        Host.deleteTree(directory);
        stopped = true;
        return ending;
    }

    GuestSpec spec() {
        return saved.spec();
    }

    Path disk() {
        return Path.of(saved.disk());
    }

    List<Path> attached() {
        return requireNonNullElse(saved.attached(), List.<String>of()).stream()
                .map(Path::of)
                .toList();
    }

    String agentAddress() {
        return LinkNamespace.agentAddress(saved.isolation());
    }

    /** A runtime that was refused a thread, or of which the kernel killed a part, may hang or give wrong answers. */
    GuestEnding.@Nullable Cause cause() throws IOException {
        Cgroup cgroup = saved.cgroup();
        if (killedFor != null || !cgroup.exists()) {
            return killedFor;
        }
        if (cgroup.ranOutOfMemory()) {
            return GuestEnding.Cause.MEMORY;
        }
        return cgroup.ranOutOfTasks() ? GuestEnding.Cause.PROCESSES : null;
    }

    /** Membership is read again once a process is held, so that a pid that was reused meanwhile is left alone. */
    private int killAll() throws IOException {
        List<Integer> members = saved.cgroup().processes();
        List<HostProcess> held = new ArrayList<>();
        try {
            for (int pid : members.subList(0, Math.min(members.size(), 64))) {
                HostProcess.find(pid).ifPresent(held::add);
            }
            Set<Integer> still = new HashSet<>(saved.cgroup().processes());
            held.stream()
                    .filter(process -> still.contains(process.pid()))
                    .forEach(process -> process.signal(HostProcess.SIGKILL));
        } finally {
            held.forEach(HostProcess::close);
        }
        return members.size();
    }

    private String consoleEnd() throws IOException {
        if (console == null) {
            return "";
        }
        try (InputStream in = Files.newInputStream(console.path())) {
            in.skipNBytes(Math.max(0, Files.size(console.path()) - CONSOLE_BYTES));
            return new String(in.readNBytes(CONSOLE_BYTES), US_ASCII)
                    .replaceAll("[^\\n -~]", "")
                    .strip();
        }
    }
}
