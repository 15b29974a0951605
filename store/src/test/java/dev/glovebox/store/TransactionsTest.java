package dev.glovebox.store;

import static dev.glovebox.store.Samples.LATER;
import static dev.glovebox.store.Samples.NOW;
import static dev.glovebox.store.Samples.OTHER;
import static dev.glovebox.store.Samples.PROJECT;
import static dev.glovebox.store.Samples.sandbox;
import static dev.glovebox.store.Samples.snapshot;
import static dev.glovebox.store.Samples.start;
import static dev.glovebox.store.Samples.token;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class TransactionsTest extends OnEachEngine {
    private static final int THREADS = 8;

    @Test
    void whatWasStoredIsThereAfterReopening() throws IOException {
        database.sandboxes().insert(sandbox("one"));
        database.close();
        database = open();
        assertThat(database.isReachable()).isTrue();
        assertThat(database.sandboxes().find(PROJECT, "one")).contains(sandbox("one"));
    }

    @Test
    void aFailedGroupOfChangesLeavesNoneAlsoOfAGroupWithin() {
        assertThatThrownBy(() -> database.atomically(Lock.project(PROJECT), () -> {
                    database.atomically(
                            Lock.sandbox("box_one"), () -> database.sandboxes().insert(sandbox("one")));
                    database.sandboxes().insert(sandbox("one"));
                }))
                .hasMessageFindingMatch("(?i)unique");
        assertThat(database.sandboxes().find(PROJECT, "one")).isEmpty();
    }

    @Test
    void aThreadThatIsWokenSeesTheChange() {
        CompletableFuture<Integer> seen = new CompletableFuture<>();
        database.atomically(Lock.project(PROJECT), () -> {
            database.afterCommit(
                    () -> seen.completeAsync(() -> database.tokens().all().size()));
            LockSupport.parkNanos(Duration.ofMillis(50).toNanos());
            database.tokens().insert(token("tok_1"));
        });
        assertThat(seen.join()).isOne();
    }

    @Test
    void aDatabaseFromANewerReleaseIsRefused() {
        database.execute("""
                INSERT INTO flyway_schema_history (installed_rank, version, description, type, script, installed_by, execution_time, success)
                VALUES (999, '999', 'future', 'SQL', 'V999__future.sql', '', 0, TRUE)""");
        assertThatThrownBy(OnEachEngine::open).hasMessageContaining("newer Glovebox");
        database.execute("DELETE FROM flyway_schema_history WHERE installed_rank = 999");
    }

    @Test
    void onlyOneTakesAProjectsLastPlace() throws Exception {
        race((side, thread) -> side.atomically(Lock.project(thread % 4 < 2 ? PROJECT : PROJECT.annex()), () -> {
            if (side.sessions().countUnfinished(PROJECT) == 0) {
                LockSupport.parkNanos(Duration.ofMillis(50).toNanos());
                start(side, sandbox("n" + thread));
            }
        }));
        assertThat(database.sessions().countUnfinished(PROJECT)).isOne();
    }

    @Test
    void aStateThatIsDeletedDuringAStepDoesNotComeBack() throws Exception {
        StateTable.Key key = new StateTable.Key("wrk_1", StateTable.Kind.SCHEDULE, "daily");
        database.workers().insert("wrk_1", PROJECT, "sums", NOW);
        database.states().put(key, "", NOW);
        try (Database other = open()) {
            database.inTransaction(Lock.worker("wrk_1"), () -> {
                        String state = database.states().find(key).orElseThrow();
                        CompletableFuture<Boolean> deletion = CompletableFuture.supplyAsync(
                                () -> other.states().delete(key));
                        LockSupport.parkNanos(Duration.ofMillis(200).toNanos());
                        database.states().put(key, state, LATER);
                        return deletion;
                    })
                    .join();
        }
        assertThat(database.states().find(key)).isEmpty();
    }

    @Test
    void eachKeyIsClaimedOnceAndEachChangeOfANetworkHasItsOwnRevision() throws Exception {
        AtomicInteger claims = new AtomicInteger();
        race((side, thread) -> IntStream.range(0, 10).forEach(i -> {
            if (side.idempotencyKeys()
                    .claim(PROJECT, "key" + i, "", NOW, Duration.ofDays(1))
                    .isEmpty()) {
                claims.incrementAndGet();
            }
            side.sealed().setProjectNetwork(new Project("team", "p" + thread), "");
        }));
        assertThat(claims).hasValue(10);
        assertThat(database.sealed().projectsRevision()).isEqualTo(10 * THREADS);
    }

    @Test
    void metersThatRunAtOnceCountEverythingOnceAndNeverDeadlock() throws Exception {
        List<String> names = List.of("one", "two", "three", "four");
        names.forEach(name -> start(database, sandbox(name.startsWith("t") ? OTHER : PROJECT, name, Map.of())));
        database.snapshots().insert(snapshot("snap_1", null, NOW));
        database.usage().advanceStorage(Map.of(), NOW);
        race((side, thread) -> IntStream.rangeClosed(1, 5).forEach(step -> {
            Instant now = NOW.plus(Duration.ofHours(146L * step));
            side.inBulk(() -> (thread < THREADS / 2 ? names : names.reversed())
                    .forEach(name ->
                            side.usage().advance("sbx_" + name, true, 0, 0, Duration.ZERO, new Traffic(step, 0), now)));
            side.usage().advanceStorage(Map.of(), now);
        }));
        assertThat(database.usage().sum(null, LocalDate.EPOCH, LocalDate.MAX, Usage.Grouping.PROJECT, 9))
                .extracting(Usage::ingressBytes, Usage::vcpuHours, Usage::snapshotGbMonths)
                .containsExactly(tuple(10L, 4 * 730.0, 0.0), tuple(10L, 4 * 730.0, 1.0));
    }

    /** Half of the threads have a second instance. */
    private void race(BiConsumer<Database, Integer> work) throws Exception {
        CyclicBarrier ready = new CyclicBarrier(THREADS);
        try (Database other = open();
                ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            List<Callable<Void>> tasks = IntStream.range(0, THREADS)
                    .<Callable<Void>>mapToObj(thread -> () -> {
                        ready.await();
                        work.accept(thread % 2 == 0 ? database : other, thread);
                        return null;
                    })
                    .toList();
            for (Future<Void> done : threads.invokeAll(tasks)) {
                done.get();
            }
        }
    }
}
