package dev.glovebox.machine.helper;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.machine.DataSize;
import dev.glovebox.machine.DiskSpace;
import dev.glovebox.machine.GuestEnding;
import dev.glovebox.machine.GuestLimits;
import dev.glovebox.machine.GuestSpec;
import dev.glovebox.machine.GuestStatus;
import dev.glovebox.machine.GuestUsage;
import dev.glovebox.machine.HostStatus;
import dev.glovebox.machine.MachineException;
import dev.glovebox.machine.cgroups.Cgroup;
import dev.glovebox.machine.cgroups.Cgroups;
import dev.glovebox.machine.disks.DiskPool;
import dev.glovebox.machine.disks.DiskRoom;
import dev.glovebox.machine.drivers.Driver;
import dev.glovebox.machine.linux.ExitWatcher;
import dev.glovebox.machine.linux.Host;
import dev.glovebox.machine.linux.Program;
import dev.glovebox.machine.protocol.Json;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** All guests of one data directory, with their disks and the room that they take. */
final class Guests implements AutoCloseable {

    private static final String PARENT_RECORD = "cgroup.json";

    /** Well below the part at which {@link PressureWatchdog} ends a guest. */
    private static final double MAX_USED_TASKS_TO_ADMIT = 0.75;

    interface Starting {
        void start(Guest guest) throws IOException;
    }

    private final Path directory;
    private final Driver driver;
    private final GuestLimits limits;
    private final DiskPool pool;
    private final DiskRoom room;
    private final DiskWatchdog diskWatchdog;
    private final Disks disks;
    private final Cgroup parent;
    private final Admission admission;
    private final Guest.Means means;
    private final Templates templates;
    private final Captures captures;
    private final ExitWatcher exits = new ExitWatcher();
    private final Map<String, Guest> guests = new ConcurrentHashMap<>();
    private volatile Consumer<String> onExit = _ -> {};

    Guests(
            Path home,
            Driver driver,
            GuestLimits limits,
            Capacity capacity,
            @Nullable String cgroup,
            InstantSource clock)
            throws IOException {
        this.directory = Files.createDirectories(home.resolve("guests"));
        this.driver = driver;
        this.limits = limits;
        this.admission = new Admission(capacity, clock);
        this.pool = DiskPool.open(home, limits.disk());
        this.disks = new Disks(
                pool,
                DiskPool.Writer.under(driver.isolation()),
                capacity.diskReserve(),
                this::usesDisk,
                this::freeDiskBytes);
        this.parent = Cgroups.createParent(
                cgroup,
                "glovebox-"
                        + UUID.nameUUIDFromBytes(home.toString().getBytes(UTF_8))
                                .toString()
                                .substring(0, 13));
        Json.save(home.resolve(PARENT_RECORD), parent);
        // Together the guests can take neither the reserve nor the process ids that the host and the server need.
        parent.limitMemory(new DataSize(
                Math.max(Host.totalMemory().bytes() - capacity.memoryReserve().bytes(), 1L << 28)));
        parent.limitTasks(Math.min(
                        Host.number(Path.of("/proc/sys/kernel/pid_max"), ""),
                        Host.number(Path.of("/proc/sys/kernel/threads-max"), ""))
                * 3
                / 4);
        this.room = pool.holdRoom(() -> unwrittenBytes(parent));
        this.diskWatchdog = new DiskWatchdog(this, room, capacity.diskReserve().bytes(), clock);
        MemoryImages images = new MemoryImages(pool, disks);
        this.means = new Guest.Means(driver, limits.processes(), images, parent);
        this.templates = new Templates(driver, images, capacity.templates());
        this.captures = new Captures(this, disks, images);
        for (Guest guest : recorded(home, means)) {
            guests.put(guest.spec().id(), guest);
            guest.recover();
            if (!guest.isPaused()) {
                admission.count(guest.spec().id(), guest.spec().memory(), limits.disk());
            }
            watch(guest);
            if (guest.spec().id().startsWith(GuestSpec.TEMPORARY)) {
                stop(guest.spec().id());
            }
        }
        pool.sweep(id -> id.startsWith(GuestSpec.TEMPORARY)
                || (id.startsWith(GuestSpec.FROZEN)
                        && guests.values().stream()
                                .noneMatch(guest -> guest.spec().hasFrozen(id))));
        images.sweep(guests.values());
        Backups.clearAbandoned(home, pool);
    }

    /** For a data directory that has no helper, and is about to be deleted. */
    static void killAll(Path home) throws IOException {
        for (Guest guest : recorded(home, null)) {
            guest.stop();
        }
        Path record = home.resolve(PARENT_RECORD);
        if (Files.exists(record) && Files.size(record) > 0) {
            Json.load(record, Cgroup.class).tryRemove();
        }
    }

    private static List<Guest> recorded(Path home, Guest.@Nullable Means means) throws IOException {
        List<Guest> found = new ArrayList<>();
        try (DirectoryStream<Path> directories =
                Files.newDirectoryStream(Files.createDirectories(home.resolve("guests")))) {
            for (Path path : directories) {
                Optional<GuestRecord> record = GuestRecord.load(path);
                if (record.isEmpty()) {
                    Host.deleteTree(path);
                } else {
                    found.add(new Guest(path, record.get(), means));
                    found.getLast().adopt();
                }
            }
        }
        return found;
    }

    void onExit(Consumer<String> listener) {
        onExit = listener;
    }

    void start(GuestSpec spec) throws IOException, MachineException {
        long megabytes = spec.memory().toMegabytes();
        if (spec.vcpus() < 1
                || spec.vcpus() > limits.vcpus()
                || megabytes < GuestLimits.MIN_MEGABYTES
                || megabytes > (long) spec.vcpus() * GuestLimits.MEGABYTES_PER_VCPU) {
            throw new IOException("%d vCPUs with %s are outside this server's limits (--max-vcpus)"
                    .formatted(spec.vcpus(), spec.memory()));
        }
        driver.prepare(spec.imageId());
        if (spec.fromDisk() != null) {
            disks.existing(spec.fromDisk());
        }
        for (GuestSpec.Attachment attachment : spec.attachments()) {
            if (attachment.imageId() != null) {
                driver.prepare(attachment.imageId());
            }
            disks.existing(attachment.diskId());
        }
        start(spec, guest -> {
            guest.prepare(() -> disks.prepare(spec));
            templates.launch(guest);
        });
    }

    void start(GuestSpec spec, Starting starting) throws IOException, MachineException {
        List<Path> attached = new ArrayList<>();
        for (GuestSpec.Attachment attachment : spec.attachments()) {
            attached.add(disks.path(attachment.frozen() ? spec.frozenId(attached.size()) : attachment.diskId()));
        }
        Guest guest = new Guest(
                directory.resolve(Disks.checked(spec.id())),
                GuestRecord.of(spec, driver.isolation(), disks.path(spec.diskId()), attached, parent.child(spec.id())),
                means);
        synchronized (this) {
            if (guests.containsKey(spec.id()) || spec.writtenDisks().anyMatch(this::usesDisk)) {
                throw new IOException("it is running already");
            }
            admit(guest);
            guests.put(spec.id(), guest);
        }
        try {
            starting.start(guest);
            watch(guest);
        } catch (IOException | RuntimeException e) {
            String console = stop(spec.id()).console();
            // It may have been deleted meanwhile.
            if (spec.fromDisk() != null) {
                disks.existing(spec.fromDisk());
            }
            throw new IOException((e.getMessage() + "\n" + console).strip(), e);
        }
    }

    void admit(Guest guest) throws IOException, MachineException {
        if (parent.usedPartOfTasks() > MAX_USED_TASKS_TO_ADMIT) {
            throw new MachineException(
                    MachineException.Kind.HOST_FULL,
                    "the host is full: it is short of process ids (kernel.pid_max, kernel.threads-max)");
        }
        admission.admit(guest.spec().id(), guest.spec().memory(), limits.disk(), measure());
    }

    void release(Guest guest) {
        admission.release(guest.spec().id());
    }

    Captures captures() {
        return captures;
    }

    DiskWatchdog diskWatchdog() {
        return diskWatchdog;
    }

    Cgroup parent() {
        return parent;
    }

    Disks disks() {
        return disks;
    }

    Optional<Guest> find(String id) {
        return Optional.ofNullable(guests.get(id));
    }

    Guest get(String id) throws MachineException {
        return find(id).orElseThrow(Guest::notRunning);
    }

    GuestStatus inspect(String id) throws IOException {
        Guest guest = guests.get(id);
        return guest == null ? GuestStatus.ENDED : guest.status();
    }

    GuestUsage usage(String id) throws IOException {
        Guest guest = guests.get(id);
        return guest == null ? GuestUsage.GONE : guest.usageWithMemory();
    }

    HostStatus host() throws IOException {
        return new HostStatus(
                driver.isolation(), guests.size(), admission.room(limits.disk(), parent.memoryBytes(), measure()));
    }

    DiskSpace diskSpace(boolean afterDeleting) throws IOException {
        if (afterDeleting) {
            // The pool frees a deleted file's blocks in the background.
            Program.of("sync", "--file-system", pool.directory()).run();
        }
        return new DiskSpace(
                directory.toFile().getTotalSpace(),
                room.measure(afterDeleting).free(),
                disks.reserveBytes(),
                disks.wantedBytes(admission.startingBytes()),
                room.poolBytes(),
                diskWatchdog.waiting());
    }

    StorageCount newStorageCount() {
        return new StorageCount(this, pool, means.images());
    }

    GuestEnding stop(String id) throws IOException {
        Guest guest = guests.get(id);
        if (guest == null) {
            return new GuestEnding(null, "");
        }
        GuestEnding ending = guest.stop();
        MemoryImages.delete(means.images().path(id));
        MemoryImages.delete(means.images().liveFile(id));
        disks.release(guest.spec());
        guests.remove(id);
        admission.release(id);
        return ending;
    }

    /** Tries every guest before it reports a failure. */
    void clear() throws IOException {
        IOException failure = null;
        for (String id : guests.keySet()) {
            try {
                stop(id);
            } catch (IOException e) {
                failure = e;
            }
        }
        if (failure != null) {
            throw failure;
        }
        captures.deleteAll();
        pool.sweep(id -> id.startsWith(GuestSpec.WORKING) || id.startsWith(GuestSpec.TEMPORARY));
    }

    /** Those that are not paused. */
    Map<UUID, List<Guest>> byProject() {
        return guests.values().stream()
                .filter(guest -> !guest.isPaused())
                .collect(Collectors.groupingBy(Guest::project));
    }

    List<Guest> all() {
        return List.copyOf(guests.values());
    }

    /** What waits in the host's cache, where a gVisor guest's writes lie before they take any room in the pool. */
    long unwrittenBytes(Cgroup group) throws IOException {
        return driver.isolation().isMicroVm() ? 0 : group.unwrittenBytes();
    }

    private long freeDiskBytes() throws IOException {
        return room.measure(false).free();
    }

    /** Guests that still run are left for the next helper. */
    @Override
    public void close() throws IOException {
        for (Guest guest : guests.values()) {
            // So that it can be killed meanwhile.
            guest.thaw();
        }
        means.images().sweep(guests.values());
        if (guests.values().stream().allMatch(Guest::isPaused)) {
            parent.tryRemove();
            room.giveAllBack();
        }
        room.close();
        pool.close();
    }

    private boolean usesDisk(String diskId) {
        return guests.values().stream()
                .anyMatch(guest -> guest.spec().writtenDisks().anyMatch(diskId::equals));
    }

    void watch(Guest guest) throws IOException {
        guest.onExit(exits, () -> onExit.accept(guest.spec().id()));
    }

    private Admission.Measurement measure() throws IOException {
        return new Admission.Measurement(
                Host.totalMemory().bytes(),
                Host.availableMemory().bytes(),
                directory.toFile().getTotalSpace(),
                freeDiskBytes());
    }
}
