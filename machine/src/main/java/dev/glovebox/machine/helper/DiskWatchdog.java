package dev.glovebox.machine.helper;

import dev.glovebox.machine.GuestEnding;
import dev.glovebox.machine.disks.DiskRoom;
import dev.glovebox.machine.linux.Host;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Keeps room held ahead of the guests, and rations their writes when there is no more to hold, or when the server says
 * that a guest's project has its share. A guest that writes more than its ration is frozen until there is room again, and
 * ended if that does not come. One that writes little never notices.
 *
 * <p>A guest can write faster than the server can count. So the server sets a floor, the free space at which some project
 * could reach its share, and below it every guest is rationed until the server has counted again.
 */
final class DiskWatchdog implements Runnable {
    static final Duration PERIOD = Duration.ofMillis(100);

    /** Shorter than any deadline of a call to the agent, so that callers learn the cause. */
    private static final Duration MAX_WAIT = Duration.ofSeconds(15);

    /** How often a guest that keeps within its ration gets a new one, unless its project is over its share. */
    private static final Duration RENEWAL = Duration.ofMinutes(1);

    private static final long MAX_RATION_BYTES = 16L << 20;
    /** A guest that has written less is never ended, however long it has to wait. */
    private static final long HARMLESS_BYTES = 1 << 20;

    private static final int ROUNDS_PER_GIVING_BACK = 10;
    private static final int MAX_REPORTED = 500;

    /** Two measures, since rewriting a shared block takes room but adds no size, and a mapped file grows with no write. */
    private record Reading(long size, long written, Instant at) {
        long growthSince(Reading earlier) {
            return Math.max(size - earlier.size, written - earlier.written);
        }
    }

    private final Guests guests;
    private final DiskRoom room;
    private final long reserve;
    private final InstantSource clock;
    private final Set<Guest> overShare = ConcurrentHashMap.newKeySet();
    private final Map<Guest, Instant> waitingSince = new ConcurrentHashMap<>();
    private volatile long floor;

    // Touched only by the thread that runs this.
    private final Map<Guest, Reading> whenRationed = new HashMap<>();
    private long round;
    private String lastProblem = "";

    DiskWatchdog(Guests guests, DiskRoom room, long reserve, InstantSource clock) {
        this.guests = guests;
        this.room = room;
        this.reserve = reserve;
        this.clock = clock;
    }

    void setOverShare(Guest guest, boolean over) {
        var _ = over ? overShare.add(guest) : overShare.remove(guest);
    }

    void setFloor(long freeBytes) {
        floor = freeBytes;
    }

    List<String> waiting() {
        return waitingSince.keySet().stream()
                .map(guest -> guest.spec().id())
                .limit(MAX_REPORTED)
                .toList();
    }

    @Override
    public void run() {
        DiskRoom.Reading space = measure();
        boolean hostIsShort = space.critical() || space.free() < reserve / 2;
        boolean belowFloor = space.free() < floor;
        if (!hostIsShort && !belowFloor && overShare.isEmpty() && whenRationed.isEmpty()) {
            return;
        }
        Set<Guest> all = new HashSet<>(guests.all());
        List.of(overShare, whenRationed.keySet(), waitingSince.keySet()).forEach(known -> known.retainAll(all));
        // Together the rations take a part of what is left, so there is room for what is written before a freeze.
        long ration = Math.clamp(space.forGuests() / (4L * Math.max(1, all.size())), 0, MAX_RATION_BYTES);
        for (Guest guest : all) {
            try {
                boolean mayEnd = hostIsShort || overShare.contains(guest);
                if (!guest.isPaused() && (mayEnd || belowFloor)) {
                    ration(guest, ration, mayEnd);
                } else if (whenRationed.remove(guest) != null) {
                    release(guest);
                }
            } catch (IOException _) {
                // The guest is being made or cleared away. If it stays, the next round sees it.
            }
        }
    }

    private DiskRoom.Reading measure() {
        try {
            return room.measure(++round % ROUNDS_PER_GIVING_BACK == 0);
        } catch (IOException e) {
            if (!lastProblem.equals(e.toString())) {
                lastProblem = e.toString();
                System.err.println("glovebox: sandboxes that write must wait: " + e.getMessage());
            }
            return new DiskRoom.Reading(0, 0, true);
        }
    }

    private void ration(Guest guest, long ration, boolean mayEnd) throws IOException {
        long size = guests.unwrittenBytes(guest.cgroup());
        for (Path disk : guest.writtenDisks()) {
            size += Host.allocatedBytes(disk);
        }
        Reading now = new Reading(size, guest.writtenBytes(), clock.instant());
        Reading first = whenRationed.computeIfAbsent(guest, _ -> now);
        long growth = now.growthSince(first);
        if (growth <= ration) {
            if (!overShare.contains(guest) && now.at().isAfter(first.at().plus(RENEWAL))) {
                whenRationed.put(guest, now);
            }
            release(guest);
            return;
        }
        Instant since = waitingSince.computeIfAbsent(guest, _ -> clock.instant());
        if (mayEnd && growth > HARMLESS_BYTES && clock.instant().isAfter(since.plus(MAX_WAIT))) {
            guest.kill(GuestEnding.Cause.HOST_DISK);
        } else {
            guest.waitForRoom(true);
        }
    }

    private void release(Guest guest) throws IOException {
        guest.waitForRoom(false);
        waitingSince.remove(guest);
    }
}
