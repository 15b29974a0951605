package dev.glovebox.store;

import static dev.glovebox.store.Samples.NOW;
import static dev.glovebox.store.Samples.PROJECT;
import static dev.glovebox.store.Samples.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

/** What only PostgreSQL does. */
class PostgresTest {
    @Test
    void aQueryThatComesAfterClosingMeetsAnOutageAndNoFault() throws IOException {
        Database database = Database.open(PostgresServer.shared().newAddress());
        database.close();
        assertThatThrownBy(database.sealed()::projectsRevision).isInstanceOf(StoreUnavailableException.class);
    }

    @Test
    void aKeyTooLongToIndexIsRefused() throws IOException {
        try (Database database = Database.open(PostgresServer.shared().newAddress())) {
            database.workers().insert("wrk_1", PROJECT, "sums", NOW);
            String key = new Random(1)
                    .ints(2000, 0x4e00, 0x9000)
                    .mapToObj(Character::toString)
                    .collect(Collectors.joining());
            assertThatThrownBy(() -> database.rows().apply("wrk_1", List.of(row(key, "")), 1, NOW))
                    .isInstanceOf(KeyTooLongException.class);
            database.rows().apply("wrk_1", List.of(row(key.substring(0, 666), "")), 1, NOW);
            assertThat(database.rows().count("wrk_1", "db")).isOne();
        }
    }

    @Test
    void otherLocksDoNotWaitAndLocksOutOfOrderAreRefused() throws IOException {
        try (Database database = Database.open(PostgresServer.shared().newAddress())) {
            database.atomically(Lock.worker("a"), () -> {
                assertThat(CompletableFuture.supplyAsync(() -> database.inTransaction(Lock.worker("b"), () -> true))
                                .join())
                        .isTrue();
                assertThatThrownBy(() -> database.atomically(Lock.project(PROJECT), () -> {}))
                        .hasMessageContaining("must be taken before");
            });
        }
    }

    @Test
    void anOutageIsReportedAndOutlastedAndTheServerKeepsItsSeat() throws IOException {
        PostgresServer server = PostgresServer.shared();
        PostgresAddress address = server.newAddress();
        AtomicBoolean ousted = new AtomicBoolean();
        try (Database database = Database.open(address);
                var _ = new ServerSeat(address, () -> ousted.set(true))) {
            server.stop();
            try {
                assertThatThrownBy(() -> database.atomically(Lock.project(PROJECT), () -> {}))
                        .isInstanceOf(StoreUnavailableException.class);
                assertThat(database.isReachable()).isFalse();
            } finally {
                server.start();
            }
            Outages.outlast(() -> database.looseDisks().add("disk", "node"));
            assertThat(database.looseDisks().of("node")).containsExactly("disk");
            while (database.select((_, _) -> true, "SELECT 1 FROM pg_locks WHERE locktype = 'advisory'")
                    .isEmpty()) {
                LockSupport.parkNanos(Duration.ofMillis(50).toNanos());
            }
            assertThatThrownBy(() -> new ServerSeat(address, () -> {})).hasMessageContaining("another server");
            assertThat(ousted).isFalse();
        }
    }

    @Test
    void noMessageHasThePassword() throws IOException {
        String url = PostgresServer.shared().newDatabase().replaceFirst(":only.*@", ":hunter2@");
        assertThatThrownBy(() -> Database.open(PostgresAddress.parse(url, Map.of())))
                .hasMessageContaining("password authentication failed")
                .hasMessageNotContaining("hunter2");
        for (String bad : List.of(
                "mysql://u:hunter2@h/d",
                "postgresql://u:hunter2/x@h/d",
                "postgresql://u:hunter2%@h/d",
                "postgresql://u:hunter2@h",
                "postgresql://u@h/d?hunter2=1",
                "postgresql://u@h/d?sslmode=hunter2",
                "postgresql://u:hunter2@h:0/d",
                "postgresql://:hunter2@h/d")) {
            assertThatThrownBy(() -> PostgresAddress.parse(bad, Map.of()))
                    .hasMessageContaining("--database")
                    .hasMessageNotContaining("hunter2")
                    .hasNoCause();
        }
        assertThat(PostgresAddress.parse(
                        "postgres://[::1]/d?sslmode=require", Map.of("PGUSER", "u", "PGPASSWORD", "p")))
                .isEqualTo(new PostgresAddress("[::1]", 5432, "d", "u", new Secret("p"), Map.of("sslmode", "require")));
    }
}
