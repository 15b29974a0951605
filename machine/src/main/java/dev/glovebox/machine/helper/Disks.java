package dev.glovebox.machine.helper;

import dev.glovebox.machine.DataSize;
import dev.glovebox.machine.DiskStatus;
import dev.glovebox.machine.GuestSpec;
import dev.glovebox.machine.MachineException;
import dev.glovebox.machine.disks.DiskPool;
import dev.glovebox.machine.linux.Descriptor;
import dev.glovebox.machine.linux.Host;
import dev.glovebox.machine.linux.Stage;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What the server may have done to disks, by id. */
final class Disks {
    private static final Pattern ID = Pattern.compile("[a-z]{1,8}_[A-Za-z0-9]{1,40}");
    private static final long MIN_BYTES = 1L << 20;
    private static final long MAX_BYTES = 16L << 40;
    private static final Duration RECENT = Duration.ofSeconds(2);

    /** The kernel gives writes the same time for up to half of this. */
    private static final Duration FILE_CLOCK_TICK = Duration.ofMillis(20);

    private record Refusal(long bytes, long nanoTime) {}

    private final DiskPool pool;
    private final DiskPool.Writer writer;
    private final DataSize reserve;
    private final Predicate<String> inUse;
    private final Stage.Task<Long> freeBytes;
    private volatile @Nullable Refusal lastRefusal;

    Disks(
            DiskPool pool,
            DiskPool.Writer writer,
            DataSize reserve,
            Predicate<String> inUse,
            Stage.Task<Long> freeBytes) {
        this.pool = pool;
        this.writer = writer;
        this.reserve = reserve;
        this.inUse = inUse;
        this.freeBytes = freeBytes;
    }

    Path path(String id) throws IOException {
        return pool.path(checked(id), writer);
    }

    /** One that this server's guests may open. */
    Path existing(String id) throws IOException, MachineException {
        requireWriter(pool.writerOf(checked(id)).orElseThrow(Disks::missing));
        return path(id);
    }

    void requireWriter(DiskPool.Writer kind) throws MachineException {
        if (kind != writer) {
            throw new MachineException(
                    MachineException.Kind.OTHER_KERNEL,
                    "its files were written under %s, and open only on a server with that isolation; 'glovebox snapshots export' there moves them"
                            .formatted(writer == DiskPool.Writer.HOST ? "a microVM" : "gVisor"));
        }
    }

    DiskStatus status(String id) throws IOException {
        if (pool.writerOf(checked(id)).isEmpty()) {
            return DiskStatus.MISSING;
        }
        return inUse.test(id) ? DiskStatus.IN_USE : DiskStatus.IDLE;
    }

    Descriptor unnamed() throws IOException {
        return Descriptor.unnamed(pool.directory());
    }

    /** Returns which kernel wrote it. */
    DiskPool.Writer cloneIdle(String id, Descriptor into) throws IOException, MachineException {
        DiskPool.Writer kind = pool.writerOf(unused(id)).orElseThrow(Disks::missing);
        try (Descriptor disk = DiskPool.lock(pool.path(id, kind))) {
            into.cloneFrom(disk);
        }
        return kind;
    }

    /** Returns which kernel writes it. */
    DiskPool.Writer cloneInUse(String id, Descriptor into) throws IOException, MachineException {
        try (Descriptor disk = Descriptor.open(existing(id), Descriptor.READ)) {
            into.cloneFrom(disk);
        }
        return writer;
    }

    /** Returns the time of its last change, which no later one has. */
    String flush(String id) throws IOException, MachineException {
        Path disk = existing(id);
        if (writer == DiskPool.Writer.HOST && inUse.test(id)) {
            DiskPool.flush(disk);
        }
        String changed = Files.getLastModifiedTime(disk).toString();
        LockSupport.parkNanos(FILE_CLOCK_TICK.toNanos());
        return changed;
    }

    /** @param file one that this server's kind of kernel wrote */
    void replace(String id, Descriptor file) throws IOException {
        pool.adopt(file, unused(id), writer);
    }

    void create(String id, @Nullable DataSize size, int uid, int gid) throws IOException, MachineException {
        if (size != null && (size.bytes() < MIN_BYTES || size.bytes() > MAX_BYTES)) {
            throw new IOException("that is no size for a disk");
        }
        requireRoom(0);
        pool.create(unused(id), writer, size, uid, gid);
    }

    void copy(String fromId, String toId) throws IOException, MachineException {
        requireRoom(0);
        DiskPool.Writer kind = pool.writerOf(checked(fromId)).orElseThrow(Disks::missing);
        Path to = pool.path(unused(toId), kind);
        copy(fromId, kind, to);
        pool.settle(to);
    }

    /** It takes no room, so a sandbox can be saved on a host that is full. */
    Optional<Long> rename(String fromId, String toId) throws IOException {
        Optional<DiskPool.Writer> from = pool.writerOf(unused(fromId));
        Optional<DiskPool.Writer> done = pool.writerOf(unused(toId));
        if (done.isPresent()) {
            // A backup can have both, and this is the later.
            pool.delete(fromId);
        } else if (from.isPresent()) {
            pool.rename(pool.path(fromId, from.get()), pool.path(toId, from.get()));
        } else {
            return Optional.empty();
        }
        return Optional.of(
                Host.allocatedBytes(pool.path(toId, done.or(() -> from).orElseThrow())));
    }

    long bytes(String id) throws IOException, MachineException {
        return Host.allocatedBytes(pool.path(id, pool.writerOf(checked(id)).orElseThrow(Disks::missing)));
    }

    void delete(String id) throws IOException {
        pool.delete(unused(id));
    }

    /** Makes a guest's root disk and its frozen copies. */
    boolean prepare(GuestSpec spec) throws IOException {
        pool.delete(checked(spec.diskId()));
        if (spec.fromDisk() == null) {
            pool.create(spec.diskId(), writer, null, 0, 0);
        } else {
            copy(checked(spec.fromDisk()), writer, path(spec.diskId()));
            // After a power loss half a copy would pass for the sandbox's latest files.
            pool.settle(path(spec.diskId()));
        }
        for (int i = 0; i < spec.attachments().size(); i++) {
            if (spec.attachments().get(i).frozen()) {
                copy(checked(spec.attachments().get(i).diskId()), writer, path(spec.frozenId(i)));
            }
        }
        return true;
    }

    /** Copies the disks of a suspended guest into a directory. */
    boolean copyOut(Guest guest, Path directory) throws IOException {
        List<Path> all = flushed(guest);
        for (int i = 0; i < all.size(); i++) {
            DiskPool.copy(all.get(i), directory.resolve("disk" + i));
        }
        return true;
    }

    /** Makes a guest's disks from such a directory. */
    boolean copyIn(Path directory, Guest guest) throws IOException {
        pool.delete(guest.spec().diskId());
        List<Path> all = of(guest);
        for (int i = 0; i < all.size(); i++) {
            DiskPool.copy(directory.resolve("disk" + i), all.get(i));
        }
        pool.settle(guest.disk());
        return true;
    }

    /** For a guest that is suspended: returns when what it wrote would survive a power loss. */
    boolean force(Guest guest) throws IOException {
        for (Path disk : flushed(guest)) {
            Host.force(disk);
        }
        Host.force(pool.directory());
        return true;
    }

    /** For a guest that has ended: returns when what it wrote would survive a power loss. */
    void release(GuestSpec spec) throws IOException {
        for (int i = 0; i < spec.attachments().size(); i++) {
            pool.delete(spec.frozenId(i));
        }
        for (String id : spec.writtenDisks().toList()) {
            for (DiskPool.Writer kind : pool.writerOf(id).stream().toList()) {
                pool.settle(pool.path(id, kind));
            }
        }
    }

    static String checked(String id) throws IOException {
        if (!ID.matcher(id).matches()) {
            throw new IOException("that is not an id");
        }
        return id;
    }

    static MachineException missing() {
        return new MachineException(MachineException.Kind.NO_DISK, "its disk is missing from the data directory");
    }

    private void copy(String fromId, DiskPool.Writer kind, Path to) throws IOException {
        if (kind == DiskPool.Writer.HOST && inUse.test(fromId)) {
            DiskPool.flush(pool.path(fromId, kind));
        }
        DiskPool.copy(pool.path(fromId, kind), to);
    }

    private static List<Path> of(Guest guest) {
        return Stream.concat(Stream.of(guest.disk()), guest.attached().stream()).toList();
    }

    private List<Path> flushed(Guest guest) throws IOException {
        guest.syncDisks();
        return of(guest);
    }

    private String unused(String id) throws IOException {
        if (inUse.test(checked(id))) {
            throw new IOException("its disk is in use");
        }
        return id;
    }

    /** For a file that soon goes, and that a stop waits for. It may have the part of the reserve that costs no guest. */
    void requireBriefRoom(long bytes) throws IOException, MachineException {
        requireRoom(bytes - reserve.bytes() / 2);
    }

    long reserveBytes() {
        return reserve.bytes();
    }

    /** @param forGuest what the next guest needs above the reserve */
    long wantedBytes(long forGuest) {
        Refusal refusal = lastRefusal;
        long refused =
                refusal != null && System.nanoTime() - refusal.nanoTime() < RECENT.toNanos() ? refusal.bytes() : 0;
        return reserve.bytes() + Math.max(forGuest, refused);
    }

    void requireRoom(long bytes) throws IOException, MachineException {
        if (freeBytes.run() - bytes < reserve.bytes()) {
            lastRefusal = new Refusal(bytes, System.nanoTime());
            throw new MachineException(
                    MachineException.Kind.HOST_FULL,
                    "the host is full: its free disk space is down to the reserve of " + reserve + " (--disk-reserve)");
        }
    }
}
