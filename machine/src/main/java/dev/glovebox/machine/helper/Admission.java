package dev.glovebox.machine.helper;

import dev.glovebox.machine.DataSize;
import dev.glovebox.machine.MachineException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.DoubleStream;

/** Decides whether the host has room for one more guest. */
final class Admission {
    /** Counted for each guest that is too young for the host's figures to show it. */
    private static final long STARTING_BYTES = 64L << 20;

    private static final long USUAL_BYTES = 4L << 30;
    private static final Duration STARTING_TIME = Duration.ofSeconds(5);

    /** The host as it is now, in bytes. */
    record Measurement(long totalMemory, long availableMemory, long totalDisk, long freeDisk) {}

    private record Promise(long memory, long disk, Instant made) {}

    private final Capacity capacity;
    private final InstantSource clock;
    private final Map<String, Promise> promises = new HashMap<>();

    Admission(Capacity capacity, InstantSource clock) {
        this.capacity = capacity;
        this.clock = clock;
    }

    synchronized void admit(String guestId, DataSize memory, DataSize disk, Measurement host) throws MachineException {
        long starting = startingBytes();
        long promisedMemory = memory.bytes()
                + promises.values().stream().mapToLong(Promise::memory).sum();
        long promisedDisk = disk.bytes()
                + promises.values().stream().mapToLong(Promise::disk).sum();

        refuseIf(
                promises.size() >= capacity.maxSandboxes(),
                "it runs %s sandboxes already (--max-sandboxes)",
                promises.size());
        refuseIf(
                host.availableMemory() - starting < capacity.memoryReserve().bytes(),
                "its free memory is down to the reserve of %s (--memory-reserve)",
                capacity.memoryReserve());
        refuseIf(
                host.freeDisk() - starting < capacity.diskReserve().bytes(),
                "its free disk space is down to the reserve of %s (--disk-reserve)",
                capacity.diskReserve());
        refuseIf(
                promisedMemory > host.totalMemory() * capacity.memoryOvercommit(),
                "sandboxes would have been promised more than %s times its memory (--memory-overcommit)",
                capacity.memoryOvercommit());
        refuseIf(
                promisedDisk > host.totalDisk() * capacity.diskOvercommit(),
                "sandboxes would have been promised more than %s times its disk (--disk-overcommit)",
                capacity.diskOvercommit());
        count(guestId, memory, disk);
    }

    /** What the next guest needs above each reserve. */
    synchronized long startingBytes() {
        Instant young = clock.instant().minus(STARTING_TIME);
        long starting = promises.values().stream()
                .filter(promise -> promise.made().isAfter(young))
                .count();
        return (1 + starting) * STARTING_BYTES;
    }

    /** How many more of the usual size it would admit, one after another. */
    synchronized int room(DataSize disk, Measurement host) {
        double memory = host.totalMemory() * capacity.memoryOvercommit()
                - promises.values().stream().mapToLong(Promise::memory).sum();
        double disks = host.totalDisk() * capacity.diskOvercommit()
                - promises.values().stream().mapToLong(Promise::disk).sum();
        return (int) Math.max(
                0,
                DoubleStream.of(
                                capacity.maxSandboxes() - promises.size(),
                                (double) (host.availableMemory()
                                                - capacity.memoryReserve().bytes())
                                        / STARTING_BYTES,
                                (double) (host.freeDisk()
                                                - capacity.diskReserve().bytes())
                                        / STARTING_BYTES,
                                memory / USUAL_BYTES,
                                disks / disk.bytes())
                        .min()
                        .orElseThrow());
    }

    /** Counts a guest that runs already. */
    synchronized void count(String guestId, DataSize memory, DataSize disk) {
        promises.put(guestId, new Promise(memory.bytes(), disk.bytes(), clock.instant()));
    }

    synchronized void release(String guestId) {
        promises.remove(guestId);
    }

    private static void refuseIf(boolean full, String reason, Object figure) throws MachineException {
        if (full) {
            throw new MachineException(
                    MachineException.Kind.HOST_FULL, "the host is full: " + reason.formatted(figure));
        }
    }
}
