package dev.glovebox.machine.helper;

import dev.glovebox.machine.DataSize;
import dev.glovebox.machine.GuestEnding;
import dev.glovebox.machine.linux.Host;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Ends guests that the kernel's limits alone would leave in a bad state: those that keep writing when the host's disk
 * is nearly gone (running out beneath sparse images can corrupt them all), and those whose runtime ran into its
 * cgroup's limits.
 */
final class Watchdog implements Runnable {
    static final Duration PERIOD = Duration.ofMillis(250);

    private static final int ROUNDS_PER_CGROUP_CHECK = 4;
    private static final long HARMLESS_GROWTH_BYTES = 1 << 20;

    private final Guests guests;
    private final long criticalBytes;
    private final Map<String, Long> sizesWhenLow = new HashMap<>();
    private long round;

    Watchdog(Guests guests, DataSize diskReserve) {
        this.guests = guests;
        this.criticalBytes = diskReserve.bytes() / 2;
    }

    @Override
    public void run() {
        boolean low = diskIsLow();
        boolean checkCgroups = ++round % ROUNDS_PER_CGROUP_CHECK == 0;
        if (!low) {
            sizesWhenLow.clear();
        }
        for (Guest guest : low || checkCgroups ? guests.all() : List.<Guest>of()) {
            try {
                GuestEnding.Cause cause = low && isGrowing(guest) ? GuestEnding.Cause.HOST_DISK : guest.cause();
                if (cause != null) {
                    guest.kill(cause);
                }
                guest.letDieIfKilled();
            } catch (IOException _) {
                // The guest is being made or cleared away. If it stays, the next round sees it.
            }
        }
    }

    private boolean diskIsLow() {
        try {
            return guests.freeDiskBytes() < criticalBytes;
        } catch (IOException unknown) {
            return true;
        }
    }

    private boolean isGrowing(Guest guest) throws IOException {
        long attached = 0;
        for (Path disk : guest.attached()) {
            attached += Host.allocatedBytes(disk);
        }
        long size = attached + Host.allocatedBytes(guest.disk());
        return size > sizesWhenLow.computeIfAbsent(guest.spec().id(), _ -> size) + HARMLESS_GROWTH_BYTES;
    }
}
