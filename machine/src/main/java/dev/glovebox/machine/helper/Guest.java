package dev.glovebox.machine.helper;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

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
import dev.glovebox.machine.drivers.Fit;
import dev.glovebox.machine.drivers.LinkNamespace;
import dev.glovebox.machine.linux.Descriptor;
import dev.glovebox.machine.linux.ErrnoException;
import dev.glovebox.machine.linux.ExitWatcher;
import dev.glovebox.machine.linux.Host;
import dev.glovebox.machine.linux.HostProcess;
import dev.glovebox.machine.linux.Namespaces;
import dev.glovebox.machine.linux.Sockets;
import dev.glovebox.machine.linux.Stage;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One guest, which has a runtime unless it is paused. A runtime's mounts, loop device and network namespace belong to its
 * processes and go when they do, so ending it means killing its cgroup.
 */
final class Guest {
    private static final int CONSOLE_BYTES = 2000;
    /** It has a timer of its own that ticks every millisecond. */
    private static final int GVISOR_IDLE_PERCENT = 2;

    /** What all the guests of one helper are run with. */
    record Means(Driver driver, int guestProcesses, MemoryImages images, Cgroup parent) {}

    interface Figure {
        long of(Cgroup cgroup) throws IOException;
    }

    /** The project of the pool's spares, and of guests of which the server has not told yet. */
    private static final UUID NO_PROJECT = new UUID(0, 0);

    private final Path directory;
    private final @Nullable Means means;
    private volatile GuestRecord record;

    // Guarded by this.
    private @Nullable HostProcess runtime;
    private @Nullable Descriptor network;
    private @Nullable Descriptor console;
    private Runnable cancelWatch = () -> {};
    private boolean stopped;

    private final Freezer freezer = new Freezer();
    private final GuestDisks disks = new GuestDisks();
    private volatile GuestEnding.@Nullable Cause killedFor;
    private volatile UUID project = NO_PROJECT;

    /** @param means null if it is only to be stopped */
    Guest(Path directory, GuestRecord record, @Nullable Means means) {
        this.directory = directory;
        this.record = record;
        this.means = means;
    }

    /** Takes hold of the runtime that an earlier helper started, if it still runs. */
    synchronized void adopt() throws IOException {
        HostProcess.Identity identity = record.runtime();
        runtime = identity != null && record.bootId().equals(Host.bootId())
                ? HostProcess.find(identity).orElse(null)
                : null;
        if (runtime != null) {
            try {
                network = Descriptor.open(Path.of("/proc/" + runtime.pid() + "/ns/net"), Descriptor.READ);
            } catch (ErrnoException e) {
                if (isRunning()) {
                    throw e;
                }
            }
        }
    }

    /** Finishes or undoes a capture that an earlier helper was in the middle of. */
    synchronized void recover() throws IOException {
        thaw();
        if (isRunning() && !isolation().isMicroVm()) {
            disks.adopt(writtenDisks());
        }
        if (isPaused()) {
            endRuntime();
        } else if (record.phase() == GuestRecord.Phase.SUSPENDED && isRunning()) {
            proceed();
        }
    }

    /** @param makeDisks runs once the record is there, by which they would be cleared away */
    synchronized void prepare(Stage.Task<?> makeDisks) throws IOException {
        requireNotStopped();
        Files.createDirectories(directory);
        record.save(directory);
        makeDisks.run();
    }

    /**
     * After a failure, {@link #endRuntime} makes way for another try.
     *
     * @param image null to boot
     */
    void launch(@Nullable Path image) throws IOException {
        launch(image, null);
    }

    /** @param saved what the image's guest depended on, if that may differ from what a new one would */
    synchronized void launch(@Nullable Path image, @Nullable Fit saved) throws IOException {
        requireNotStopped();
        Driver driver = means().driver();
        GuestSpec spec = spec();
        Cgroup cgroup = record.cgroup();
        Fit fit = driver.fit(spec, saved);
        Files.createDirectories(places().stateDirectory());
        cgroup.create();
        cgroup.limitCpus(spec.vcpus());
        cgroup.limitMemory(
                new DataSize(spec.memory().bytes() + driver.memoryOverhead().bytes()));
        // Most of its memory is shared among its processes, and stays until the last has ended.
        cgroup.setKilledTogether(true);
        cgroup.limitTasks(driver.hostTasks(spec.vcpus(), means().guestProcesses()));
        Driver.Places places = places();
        HostProcess started = Stage.run(() -> {
            // On the stage's small tmpfs, so that a guest cannot fill the host's disk through it.
            Descriptor file = Descriptor.open(
                    Stage.ROOT.resolve("console"), Descriptor.READ_WRITE | Descriptor.CREATE | Descriptor.APPEND);
            console = file;
            network = Namespaces.unshareNetwork();
            HostProcess process =
                    driver.launch(new Driver.Launch(spec, disk(), attached(), cgroup, file, places, fit, image));
            runtime = process;
            disks.open(driver.mountPoints(spec));
            return process;
        });
        GuestUsage earlier = record.earlier();
        // What it takes to wake a guest is not the guest's doing.
        save(record.started(started.identity(), fit)
                .in(null, earlier == null ? null : earlier.plus(false, -cgroup.cpuMillis(), 0, 0)));
    }

    /** Returns whether the text appeared before the guest ended or the time was up. */
    boolean awaitConsole(String text, Duration patience) throws IOException {
        Host.await(patience, () -> !isRunning() || consoleEnd().contains(text));
        return isRunning() && consoleEnd().contains(text);
    }

    /**
     * Saves its memory, and lets it go on, also after a failure.
     *
     * @param meanwhile runs after that is saved and before it goes on
     */
    synchronized boolean capture(Path image, Stage.Task<?> meanwhile) throws IOException {
        HostProcess process = runtime;
        Driver driver = means().driver();
        if (process == null || !isRunning()) {
            throw new IOException(notRunning().getMessage());
        }
        Optional<String> change = driver.fit(spec(), fit()).changeSince(fit());
        if (change.isPresent()) {
            throw new IOException("the host's %s has changed since it started, so its memory could not be restored"
                    .formatted(change.get()));
        }
        rouse();
        save(record.in(GuestRecord.Phase.SUSPENDED, record.earlier()));
        try {
            driver.suspend(process, places());
            driver.save(process, places(), image);
            meanwhile.run();
        } finally {
            if (!isPaused()) {
                proceed();
            }
        }
        return true;
    }

    /** @param settle makes the image and the disks survive a power loss */
    synchronized boolean pause(Path image, Stage.Task<?> settle) throws IOException {
        GuestUsage used = usage();
        capture(image, () -> {
            settle.run();
            save(record.in(GuestRecord.Phase.PAUSED, used.plus(false, 0, 0, 0)));
            return true;
        });
        endRuntime();
        GuestRecord.force(directory);
        return true;
    }

    /** Returns why it booted from its disks instead, if it did. */
    synchronized Optional<String> wake(Path image) throws IOException {
        Driver driver = means().driver();
        Fit saved = fit();
        Optional<String> problem =
                driver.fit(spec(), saved).changeSince(saved).map(part -> "the host's " + part + " has changed");
        endRuntime();
        // Once it has run, its disks no longer go with the image.
        save(record.anew(driver.isolation(), means().parent().child(spec().id())));
        GuestRecord.force(directory);
        try {
            if (problem.isEmpty()) {
                launch(image, saved);
            }
        } catch (IOException e) {
            problem = Optional.of((e.getMessage() + " " + endRuntime()).strip());
        } finally {
            MemoryImages.delete(image);
        }
        if (problem.isPresent()) {
            launch(null);
        }
        return problem;
    }

    synchronized void onExit(ExitWatcher watcher, Runnable listener) throws IOException {
        if (runtime != null) {
            cancelWatch = watcher.watch(runtime, listener);
        }
    }

    /** Freezes its cgroup until the next call to its agent. A signal would leave gVisor's other processes spinning. */
    synchronized void doze(boolean always) throws IOException {
        if (runtime != null && (always || !isolation().isMicroVm())) {
            freezer.set(record.cgroup(), Freezer.Reason.IDLE, true);
        }
    }

    /** No call to its agent ends this wait. */
    void waitForRoom(boolean waits) throws IOException {
        freezer.set(record.cgroup(), Freezer.Reason.NO_ROOM, waits);
    }

    void thaw() throws IOException {
        freezer.thaw(record.cgroup());
    }

    /** Returns false if the host does not mount its disks, and so cannot write them out. */
    boolean syncDisks() throws IOException {
        if (isolation().isMicroVm()) {
            return false;
        }
        disks.sync();
        return true;
    }

    /** What its runtime has sent towards any disk, rewritten blocks included. Needs no lock. */
    long writtenBytes() throws IOException {
        HostProcess.Identity identity = record.runtime();
        return identity == null ? 0 : Host.number(Path.of("/proc/" + identity.pid() + "/io"), "write_bytes");
    }

    Cgroup cgroup() {
        return record.cgroup();
    }

    /** Needs no lock, and is 0 while it has no cgroup. */
    long measure(Figure figure) {
        try {
            return figure.of(record.cgroup());
        } catch (IOException _) {
            return 0;
        }
    }

    UUID project() {
        return project;
    }

    void setProject(UUID owner) {
        project = requireNonNull(owner);
    }

    boolean wasKilled() {
        return killedFor != null;
    }

    boolean isPaused() {
        return record.phase() == GuestRecord.Phase.PAUSED;
    }

    synchronized GuestStatus status() throws IOException {
        if (!isRunning()) {
            return isPaused() && !stopped ? GuestStatus.PAUSED : GuestStatus.ENDED;
        }
        return cause() == null ? GuestStatus.RUNNING : GuestStatus.OVER_LIMIT;
    }

    synchronized GuestUsage usage() throws IOException {
        GuestUsage earlier = requireNonNullElse(
                record.earlier(), GuestUsage.none(record.isolation().isMicroVm() ? 0 : GVISOR_IDLE_PERCENT));
        if (stopped || !record.cgroup().exists()) {
            return earlier;
        }
        LinkNamespace.Bytes bytes = network == null ? new LinkNamespace.Bytes(0, 0) : LinkNamespace.bytes(network);
        return earlier.plus(isRunning(), record.cgroup().cpuMillis(), bytes.toGuest(), bytes.fromGuest());
    }

    synchronized GuestUsage usageWithMemory() throws IOException {
        return usage().holding(memoryBytes());
    }

    /** At least as much as saving its memory would write. */
    long memoryBytes() throws IOException {
        return record.cgroup().exists() ? record.cgroup().memoryBytes() : 0;
    }

    /** @param kind null for a TCP socket with which to call the agent */
    synchronized Descriptor openSocket(@Nullable LinkSocket kind) throws IOException, MachineException {
        if (network == null || !isRunning()) {
            throw notRunning();
        }
        if (kind != null) {
            return LinkNamespace.openSocket(network, kind);
        }
        rouse();
        return Sockets.stream(network);
    }

    static MachineException notRunning() {
        return new MachineException(MachineException.Kind.NOT_RUNNING, "the sandbox is not running");
    }

    /** Needs no lock, so that a watchdog is never held up by a slow start or stop. */
    void kill(GuestEnding.Cause cause) throws IOException {
        killedFor = cause;
        GuestProcesses.kill(record.cgroup());
    }

    /** On cgroups v1 one that somebody kills while it is frozen would hang on. Needs no lock either. */
    void letDieIfKilled() throws IOException {
        HostProcess.Identity identity = record.runtime();
        if (freezer.isFrozen() && identity != null && identity.hasBeenKilled()) {
            thaw();
        }
    }

    /** May be tried again after a failure. */
    synchronized GuestEnding stop() throws IOException {
        if (stopped) {
            return new GuestEnding(null, "");
        }
        GuestEnding.Cause cause = cause();
        String printed = endProcesses();
        GuestEnding ending = new GuestEnding(disks.haveFailed() ? GuestEnding.Cause.DISK_ERROR : cause, printed);
        Host.deleteTree(directory);
        stopped = true;
        return ending;
    }

    /** Returns the end of its console. */
    synchronized String endRuntime() throws IOException {
        String printed = endProcesses();
        if (Files.exists(places().stateDirectory())) {
            Host.deleteTree(places().stateDirectory());
        }
        Files.deleteIfExists(places().memory());
        return printed;
    }

    GuestSpec spec() {
        return record.spec();
    }

    @Nullable
    Fit fit() {
        return record.fit();
    }

    Isolation isolation() {
        return record.isolation();
    }

    Path disk() {
        return Path.of(record.disk());
    }

    List<Path> attached() {
        return requireNonNullElse(record.attached(), List.<String>of()).stream()
                .map(Path::of)
                .toList();
    }

    List<Path> writtenDisks() {
        List<Path> all = attached();
        return Stream.concat(
                        Stream.of(disk()),
                        IntStream.range(0, all.size())
                                .filter(i -> !spec().attachments().get(i).frozen())
                                .mapToObj(all::get))
                .toList();
    }

    /** A runtime that was refused a thread, or of which the kernel killed a part, may hang or give wrong answers. */
    GuestEnding.@Nullable Cause cause() throws IOException {
        Cgroup cgroup = record.cgroup();
        if (killedFor != null || !cgroup.exists()) {
            return killedFor;
        }
        if (disks.haveFailed()) {
            return GuestEnding.Cause.DISK_ERROR;
        }
        if (cgroup.ranOutOfMemory()) {
            return cgroup.reachedMemoryLimit() ? GuestEnding.Cause.MEMORY : GuestEnding.Cause.HOST_MEMORY;
        }
        return cgroup.ranOutOfTasks() ? GuestEnding.Cause.PROCESSES : null;
    }

    /** One that cannot go on is ended, so that it is not taken for a running one. */
    private void proceed() throws IOException {
        HostProcess process = requireNonNull(runtime);
        try {
            means().driver().proceed(process, places());
        } catch (IOException e) {
            process.signal(HostProcess.SIGKILL);
        }
        save(record.in(null, record.earlier()));
    }

    private void rouse() throws IOException {
        freezer.set(record.cgroup(), Freezer.Reason.IDLE, false);
    }

    private String endProcesses() throws IOException {
        cancelWatch.run();
        HostProcess ending = runtime;
        runtime = null;
        GuestProcesses.end(ending, record.cgroup());
        thaw();
        disks.close();
        String printed = consoleEnd();
        Stream.of(network, console).filter(Objects::nonNull).forEach(Descriptor::close);
        console = null;
        network = null;
        return printed;
    }

    private synchronized boolean isRunning() throws IOException {
        return runtime != null && !runtime.awaitExit(Duration.ZERO);
    }

    private synchronized String consoleEnd() throws IOException {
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

    private void save(GuestRecord next) throws IOException {
        next.save(directory);
        record = next;
    }

    private void requireNotStopped() throws IOException {
        if (stopped) {
            throw new IOException("it was stopped before it started");
        }
    }

    private Means means() {
        return requireNonNull(means);
    }

    private Driver.Places places() {
        return new Driver.Places(directory.resolve("state"), means().images().liveFile(spec().id()));
    }
}
