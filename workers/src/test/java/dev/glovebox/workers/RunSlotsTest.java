package dev.glovebox.workers;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.store.Project;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class RunSlotsTest {
    private static final Project PROJECT = new Project("team", "project");

    private final RunSlots slots = new RunSlots(16);
    private final List<RunSlots.Slot> taken = new ArrayList<>();

    private int takeAll(Project project, String worker) throws InterruptedException {
        for (int count = 0; ; count++) {
            try {
                taken.add(slots.take(project, worker, Duration.ZERO));
            } catch (ApiException full) {
                return count;
            }
        }
    }

    @Test
    void eachBusyWorkerLeavesHalfOfWhatWasFree() throws InterruptedException {
        assertThat(List.of(
                        takeAll(PROJECT, "a"),
                        takeAll(PROJECT, "b"),
                        takeAll(PROJECT, "c"),
                        takeAll(new Project("team", "other"), "d")))
                .containsExactly(8, 4, 2, 8);
        taken.forEach(RunSlots.Slot::close);
        assertThat(takeAll(PROJECT, "c")).isEqualTo(8);
    }
}
