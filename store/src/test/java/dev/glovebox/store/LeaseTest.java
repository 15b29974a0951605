package dev.glovebox.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LeaseTest {
    private static final Duration TERM = Duration.ofSeconds(1);

    @TempDir
    Path first;

    @TempDir
    Path second;

    private PostgresAddress address;
    private Database database;

    @BeforeEach
    void open() throws IOException {
        address = PostgresServer.shared().newAddress();
        database = Database.open(address);
    }

    @AfterEach
    void close() {
        database.close();
    }

    @Test
    void aNodeThatIsGivenUpCanNeitherFinishATransactionNorBeginOne() throws IOException {
        CompletableFuture<Boolean> evicted = new CompletableFuture<>();
        try (Lease lease = new Lease(address, first, TERM, false, () -> evicted.complete(true));
                Database fenced = new Database(PostgresEngine.fencedBy(lease, address))) {
            lease.remember();
            assertThatThrownBy(() -> fenced.atomically(Lock.worker("any"), () -> {
                        fenced.looseDisks().add("late", lease.node());
                        while (!database.nodes().markLost(database.nodes().all().getFirst())) {
                            Thread.onSpinWait();
                        }
                        database.nodes().shutOut(database.nodes().all().getFirst());
                    }))
                    .isInstanceOf(StoreUnavailableException.class);
            assertThatThrownBy(() -> fenced.looseDisks().add("later", lease.node()))
                    .isInstanceOf(StoreUnavailableException.class);
            assertThat(database.looseDisks().of(lease.node())).isEmpty();
            assertThat(evicted).succeedsWithin(Duration.ofSeconds(30));
            try (Lease next = new Lease(address, first, TERM, false, () -> {})) {
                assertThat(next.isFresh()).isTrue();
                assertThat(next.node()).isNotEqualTo(lease.node());
            }
        }
    }

    @Test
    void aNodeHasLetGoByTheTimeThatAnotherHasWatchedItsWholeTermPass() throws IOException {
        Lease silent = new Lease(address, first, TERM, false, () -> {});
        try (Lease watcher = new Lease(address, second, TERM, false, () -> {})) {
            NodeTable.Member early = memberOf(silent);
            until(() -> !memberOf(silent).equals(early));
            assertThat(database.nodes().markLost(early))
                    .as("it has renewed since")
                    .isFalse();
            silent.close();
            until(() -> watcher.silenceOf(memberOf(silent)).compareTo(TERM) >= 0);
            assertThat(silent.isHeld()).isFalse();
            assertThat(database.nodes().markLost(memberOf(silent))).isTrue();
        }
    }

    @Test
    void aRestartKeepsTheNameAndFreesTheClaimsButACopyOfARunningNodeIsRefused() throws IOException {
        Duration term = TERM.multipliedBy(4);
        Lease last = new Lease(address, first, term, false, () -> {});
        last.remember();
        try (Database fenced = new Database(PostgresEngine.fencedBy(last, address))) {
            assertThat(fenced.claims().take("chore", last.node(), "1")).isTrue();
            assertThatThrownBy(() -> new Lease(address, first, term, false, () -> {}))
                    .hasMessageContaining("a copy of this data directory");
            last.close();
        }
        try (Lease next = new Lease(address, first, term, false, () -> {})) {
            assertThat(List.of(next.node(), next.isFresh())).containsExactly(last.node(), false);
            assertThat(database.claims().take("chore", "other", "2")).isTrue();
        }
    }

    @Test
    void aNodeWhoseRowIsFromABackupCountsAsLostWhetherItRunsOrStarts() throws IOException {
        CompletableFuture<Boolean> evicted = new CompletableFuture<>();
        Lease stopped = new Lease(address, second, TERM, false, () -> {});
        stopped.remember();
        stopped.rememberExpiry();
        stopped.close();
        try (Lease running = new Lease(address, first, TERM, false, () -> evicted.complete(true))) {
            until(() -> {
                database.execute("UPDATE nodes SET expires_at = 1");
                return evicted.isDone();
            });
            assertThat(memberOf(running).lost()).isTrue();
        }
        try (Lease next = new Lease(address, second, TERM, false, () -> {})) {
            assertThat(next.isFresh()).isTrue();
        }
    }

    @Test
    void aClaimExcludesOtherNodesAndALateReleaseUndoesNothing() {
        ClaimTable claims = database.claims();
        assertThat(List.of(claims.take("name", "a", "1"), claims.take("name", "b", "2"), claims.take("name", "a", "3")))
                .containsExactly(true, false, true);
        claims.release("name", "1");
        assertThat(claims.take("name", "b", "4")).isFalse();
        claims.release("name", "3");
        assertThat(claims.take("name", "b", "5")).isTrue();
    }

    private NodeTable.Member memberOf(Lease lease) {
        return database.nodes().all().stream()
                .filter(member -> member.id().equals(lease.node()))
                .findAny()
                .orElseThrow();
    }

    private static void until(BooleanSupplier condition) {
        for (int tries = 0; !condition.getAsBoolean(); tries++) {
            assertThat(tries).isLessThan(1500);
            LockSupport.parkNanos(Duration.ofMillis(20).toNanos());
        }
    }
}
