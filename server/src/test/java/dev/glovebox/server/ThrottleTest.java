package dev.glovebox.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.store.Project;
import java.time.Instant;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ThrottleTest {
    private static final Project BUSY = new Project("team", "busy");
    private static final Project OTHER = new Project("team", "other");

    private Instant now = Instant.EPOCH;
    private final Throttle throttle = new Throttle(() -> now);

    @Test
    void oneProjectsRateDoesNotSlowAnother() {
        IntStream.range(0, Throttle.REQUESTS_PER_MINUTE)
                .forEach(_ -> throttle.admit(BUSY, 0).close());
        assertThatThrownBy(() -> throttle.admit(BUSY, 0)).hasMessageContaining("requests a minute");
        throttle.admit(OTHER, 0).close();
        now = now.plusSeconds(60);
        throttle.admit(BUSY, 0).close();
        assertThat(throttle.isIdle()).isTrue();
    }

    @Test
    void largeBodiesInProgressCountForMore() {
        List<Throttle.Permit> held = IntStream.range(0, 15)
                .mapToObj(_ -> throttle.admit(BUSY, Fields.MAX_BODY_BYTES))
                .toList();
        assertThatThrownBy(() -> throttle.admit(BUSY, Fields.MAX_BODY_BYTES)).hasMessageContaining("in progress");
        held.getFirst().close();
        assertThatCode(() -> throttle.admit(BUSY, Fields.MAX_BODY_BYTES)).doesNotThrowAnyException();
    }
}
