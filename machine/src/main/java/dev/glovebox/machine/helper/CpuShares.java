package dev.glovebox.machine.helper;

import dev.glovebox.machine.cgroups.Cgroup;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/**
 * Shares busy CPUs among projects, where the kernel would share them among guests.
 *
 * <p>While a project uses more than the average of those that work, its guests' weight is halved each round, until
 * together they weigh as much as one. Otherwise it is doubled back. A weight takes nothing away while a CPU is free.
 * A cgroup for each project would be exact, but a guest from the pool has its cgroup before it has a project.
 */
final class CpuShares implements Runnable {
    static final Duration PERIOD = Duration.ofMillis(500);

    /** A project that used less in a round does not work. */
    private static final long MIN_MILLIS = 2;

    private final Guests guests;
    private Map<Guest, Long> cpuMillis = Map.of();
    private Map<UUID, Integer> divisors = Map.of();

    CpuShares(Guests guests) {
        this.guests = guests;
    }

    @Override
    public void run() {
        Map<UUID, List<Guest>> projects = guests.byProject();
        Map<UUID, Long> used = projects.size() > 1 ? measure(projects) : Map.of();
        double average = used.values().stream()
                .filter(millis -> millis >= MIN_MILLIS)
                .mapToLong(Long::longValue)
                .average()
                .orElse(Double.MAX_VALUE);
        Map<UUID, Integer> next = new HashMap<>();
        projects.forEach((project, members) -> {
            int before = divisors.getOrDefault(project, 1);
            int divisor =
                    Math.clamp(used.getOrDefault(project, 0L) > average ? before * 2L : before / 2, 1, members.size());
            next.put(project, divisor);
            if (divisor > 1 || !Integer.valueOf(1).equals(divisors.get(project))) {
                members.forEach(guest -> weigh(guest, divisor));
            }
        });
        divisors = next;
    }

    private Map<UUID, Long> measure(Map<UUID, List<Guest>> projects) {
        Map<Guest, Long> now = new HashMap<>();
        Map<UUID, Long> used = new HashMap<>();
        projects.forEach((project, members) -> members.forEach(guest -> {
            long total = guest.measure(Cgroup::cpuMillis);
            now.put(guest, total);
            used.merge(project, Math.max(0, total - cpuMillis.getOrDefault(guest, total)), Long::sum);
        }));
        cpuMillis = now;
        return used;
    }

    private static void weigh(Guest guest, int divisor) {
        try {
            guest.cgroup().divideCpuWeight(divisor);
        } catch (IOException _) {
            // It is starting, pausing or ending. A new cgroup has the whole weight.
        }
    }
}
