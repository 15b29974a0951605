package dev.glovebox.machine.helper;

import dev.glovebox.machine.GuestEnding;
import dev.glovebox.machine.cgroups.Cgroup;
import dev.glovebox.machine.linux.Host;
import dev.glovebox.machine.linux.OomScore;
import java.io.IOException;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.ToLongFunction;

/**
 * Sees to it that when the host runs out of memory or of process ids, the guest that ends is of the project that holds most.
 *
 * <p>The kernel chooses whom to kill for memory, by scores that are kept up to date here. It has no such choice for
 * process ids: it refuses whoever asks next, which ends that guest's runtime. So one is ended here before they run out.
 */
record PressureWatchdog(Guests guests) implements Runnable {
    static final Duration PERIOD = Duration.ofMillis(200);

    private static final double MAX_USED_TASKS = 0.9;

    @Override
    public void run() {
        try {
            Cgroup all = guests.parent();
            // Each round, since a container runtime sets it again when it updates the container.
            all.parent().setKilledTogether(false);
            if (all.memoryBytes() > all.memoryLimit() / 2
                    || Host.availableMemory().bytes() < Host.totalMemory().bytes() / 2) {
                rankForMemory();
            }
            if (all.usedPartOfTasks() > MAX_USED_TASKS) {
                endOneForTasks();
            }
        } catch (IOException _) {
            // A guest is being made or cleared away. If it stays, the next round sees it.
        }
    }

    private void rankForMemory() {
        List<Guest> largest = ofLargestProject(guest -> guest.measure(Cgroup::memoryBytes));
        for (Guest guest : guests.all()) {
            try {
                (largest.contains(guest) ? OomScore.FIRST_GUEST : OomScore.GUEST)
                        .applyTo(guest.cgroup().processes());
            } catch (IOException _) {
                // As above.
            }
        }
    }

    /** One that was ended counts until its processes have gone, so no second one is ended in its place. */
    private void endOneForTasks() throws IOException {
        if (guests.all().stream().anyMatch(guest -> guest.wasKilled() && guest.measure(Cgroup::tasks) > 0)) {
            return;
        }
        ToLongFunction<Guest> tasks = guest -> guest.measure(Cgroup::tasks);
        Optional<Guest> largest = ofLargestProject(tasks).stream().max(Comparator.comparingLong(tasks));
        if (largest.isPresent()) {
            largest.get().kill(GuestEnding.Cause.HOST_PROCESSES);
        }
    }

    private List<Guest> ofLargestProject(ToLongFunction<Guest> held) {
        return guests.byProject().values().stream()
                .map(project ->
                        Map.entry(project, project.stream().mapToLong(held).sum()))
                .max(Map.Entry.comparingByValue())
                .map(Map.Entry::getKey)
                .orElse(List.of());
    }
}
