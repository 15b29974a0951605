package dev.glovebox.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.sandboxes.MemoryBudget;
import dev.glovebox.store.Plan;
import dev.glovebox.store.Project;
import java.time.Instant;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ThrottleTest {
    private static final Project BUSY = new Project("team", "busy");
    private static final Project OTHER = new Project("team", "other");

    private Instant now = Instant.EPOCH;
    private final Throttle throttle = new Throttle(new MemoryBudget(1L << 30), () -> now);

    @Test
    void oneProjectsRateDoesNotSlowAnother() {
        IntStream.range(0, Throttle.REQUESTS_PER_MINUTE)
                .forEach(_ -> throttle.admit(BUSY, Plan.NONE).close());
        assertThatThrownBy(() -> throttle.admit(BUSY, Plan.NONE)).hasMessageContaining("requests a minute");
        throttle.admit(OTHER, Plan.NONE).close();
        now = now.plusSeconds(60);
        throttle.admit(BUSY, Plan.NONE).close();
        assertThat(throttle.isIdle()).isTrue();
    }

    @Test
    void aProjectsRequestsInProgressAreLimited() {
        List<Permit> held = IntStream.range(0, Throttle.IN_PROGRESS)
                .mapToObj(_ -> throttle.admit(BUSY, Plan.NONE))
                .toList();
        assertThatThrownBy(() -> throttle.admit(BUSY, Plan.NONE)).hasMessageContaining("1024 requests in progress");
        held.getFirst().close();
        assertThatCode(() -> throttle.admit(BUSY, Plan.NONE)).doesNotThrowAnyException();
    }
}
