package dev.glovebox.sandboxes;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

class TurnsTest {
    private final Turns turns = new Turns(1);
    private final AtomicLong cpu = new AtomicLong();

    @Test
    void theNextWaitsUntilTheFirstHasEnded() throws InterruptedException {
        CompletableFuture<Long> reading = new CompletableFuture<>();
        Runnable end = turns.await(reading::join, 0);
        Thread next = Thread.startVirtualThread(() -> turns.await(() -> 0, 0).run());
        while (!turns.hasQueue()) {
            assertThat(next.join(Duration.ofMillis(1))).isFalse();
        }

        end.run();
        reading.complete(1000L);

        assertThat(next.join(Duration.ofSeconds(10))).isTrue();
    }

    @Test
    void anIdleGuestLosesItsTurnAtTheFirstLook() {
        var _ = turns.await(() -> 500 + cpu.incrementAndGet(), 500);
        turns.await(() -> 0, 0).run();
        assertThat(cpu).hasValue(1);
    }

    @Test
    void aBusyGuestCannotKeepItsTurn() {
        var _ = turns.await(() -> 100 * cpu.incrementAndGet(), 0);
        turns.await(() -> 0, 0).run();
        assertThat(cpu).hasValue(10);
    }
}
