package dev.glovebox.sandboxes;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.sandboxes.MemoryBudget.Reservation;
import dev.glovebox.sandboxes.MemoryBudget.Use;
import dev.glovebox.store.Project;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class MemoryBudgetTest {
    private static final int SIZE = 300_000;

    private final MemoryBudget budget = new MemoryBudget(SIZE);

    @Test
    void oneProjectGetsHalfWithItsWorkersAndCanStillCallTheApi() {
        assertThat(fill(budget.open(project(0), Use.NETWORK))).isEqualTo(SIZE / 2);
        assertThat(fill(budget.open(project(0).annex(), Use.NETWORK))).isZero();
        assertThat(fill(budget.open(project(0), Use.REQUESTS))).isBetween(8000L, 10_000L);
    }

    @Test
    void twentyGreedyProjectsLeaveRoomForAnother() {
        IntStream.range(0, 20).forEach(i -> fill(budget.open(project(i), Use.REQUESTS)));
        assertThat(fill(budget.open(project(20), Use.REQUESTS))).isGreaterThan(SIZE / 200);
    }

    @Test
    void aWaiterIsServedWhenAnotherProjectGivesMemoryBack() throws InterruptedException {
        Reservation other = budget.open(project(0), Use.REQUESTS);
        fill(other);
        Reservation body = budget.open(project(1), Use.BODIES);
        assertThatThrownBy(() -> body.await(SIZE / 4, Duration.ofMillis(1))).hasMessageContaining("--heap");

        Thread waiter = Thread.ofPlatform().start(() -> body.await(SIZE / 4, Duration.ofHours(1)));
        while (waiter.getState() != Thread.State.TIMED_WAITING) {
            assertThat(waiter.join(Duration.ofMillis(1))).isFalse();
        }
        other.close();
        waiter.join();
        assertThat(budget.used()).isEqualTo(SIZE / 4);
    }

    @Test
    void aWaiterOutlastsItsTimeoutWhileThoseAheadOfItAreServed() {
        List<CompletableFuture<Void>> queue = IntStream.range(0, 40)
                .mapToObj(_ -> CompletableFuture.runAsync(
                        () -> {
                            try (Reservation body = budget.open(project(0), Use.BODIES)) {
                                body.await(SIZE / 4, Duration.ofSeconds(1));
                                LockSupport.parkNanos(Duration.ofMillis(40).toNanos());
                            }
                        },
                        Thread::startVirtualThread))
                .toList();
        assertThat(queue).allSatisfy(turn -> assertThat(turn).succeedsWithin(Duration.ofMinutes(1)));
    }

    @Test
    void noOrderOfUsesExceedsItAndAllComesBack() {
        Random random = new Random(1);
        List<Use> uses = List.of(Use.values());
        List<Reservation> all = new ArrayList<>();
        for (int step = 0; step < 20_000; step++) {
            all.add(budget.open(project(random.nextInt(40)), uses.get(random.nextInt(uses.size()))));
            var _ = all.getLast().tryAdd(random.nextInt(1 << random.nextInt(18)));
            Reservation any = all.get(random.nextInt(all.size()));
            switch (random.nextInt(3)) {
                case 0 -> any.close();
                case 1 -> any.remove(random.nextInt(1000));
                default -> {
                    var _ = any.tryAdd(random.nextInt(1000));
                }
            }
            assertThat(budget.used()).isBetween(0L, (long) SIZE);
        }
        all.forEach(Reservation::close);
        assertThat(budget.used()).isZero();
    }

    private static long fill(Reservation reservation) {
        long taken = 0;
        while (reservation.tryAdd(100)) {
            taken += 100;
        }
        return taken;
    }

    private static Project project(int number) {
        return new Project("team", "p" + number);
    }
}
