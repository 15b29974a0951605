package dev.glovebox.gateway;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class QuotaTest {
    @Test
    void greedySandboxesLeaveRoomForAModestOne() {
        Quota.Pool pool = new Quota.Pool(2000);
        for (int sandbox = 0; sandbox < 4; sandbox++) {
            Quota greedy = new Quota(pool, 1024);
            assertThat(IntStream.range(0, 5000).filter(_ -> greedy.take(1)).count())
                    .isBetween(32L, 1024L);
        }
        assertThat(new Quota(pool, 1024).take(32)).isTrue();
    }

    @Test
    void aRateRefillsWithTimeAndPaysItsDebtFirst() {
        AtomicLong millis = new AtomicLong();
        Rate rate = new Rate(10, 2, "things", () -> Instant.ofEpochMilli(millis.get()));
        assertThat(List.of(rate.take(), rate.take(), rate.take())).containsExactly(true, true, false);
        rate.charge(5);
        millis.set(500);
        assertThat(rate.take()).isFalse();
        millis.set(600);
        assertThat(rate.take()).isTrue();
    }
}
