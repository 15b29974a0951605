package dev.glovebox.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A primary and its streaming standby change places, and the database's name follows late. */
class FailoverTest {
    @Test
    void writesTheLeaseAndTheSeatMoveToTheNewPrimaryThoughTheOldOneIsBackAsAStandby(@TempDir Path directory)
            throws IOException {
        AtomicBoolean ousted = new AtomicBoolean();
        try (PostgresServer old = new PostgresServer();
                Forwarder name = new Forwarder(old.port(), OutputStream.nullOutputStream())) {
            PostgresAddress address = PostgresAddress.parse(
                    old.newDatabase().replace(":" + old.port() + "/", ":" + name.port() + "/"), Map.of());
            Database.open(address).close();
            try (PostgresServer next = new PostgresServer(old);
                    var _ = new ServerSeat(address, () -> ousted.set(true));
                    Lease lease = new Lease(address, directory, Duration.ofSeconds(2), false, () -> ousted.set(true));
                    Database database = new Database(PostgresEngine.fencedBy(lease, address))) {
                database.looseDisks().add("before", "node");
                old.stop();
                next.promote();
                old.startAsStandbyOf(next);
                until(() -> !lease.isHeld());
                for (int i = 0; i < 2; i++) {
                    assertThatThrownBy(() -> database.looseDisks().add("refused", "node"))
                            .isInstanceOf(StoreUnavailableException.class);
                }
                assertThat(database.isReachable())
                        .as("a standby is not healthy")
                        .isFalse();

                name.pointAt(next.port());
                until(() -> writes(database));
                until(lease::isHeld);
                until(() -> !database.texts(
                                "SELECT mode FROM pg_locks WHERE locktype = 'advisory' AND mode = 'ExclusiveLock'")
                        .isEmpty());
                assertThat(database.looseDisks().of("node")).containsExactlyInAnyOrder("before", "after");
                assertThat(ousted).isFalse();
            }
        }
    }

    @Test
    void connectionsThatBecomeReadOnlyWhileTheyAreOpenAreReplaced() throws IOException {
        try (Database database = Database.open(PostgresServer.shared().newAddress())) {
            database.execute("SET default_transaction_read_only = on");
            assertThatThrownBy(() -> database.looseDisks().add("refused", "node"))
                    .isInstanceOf(StoreUnavailableException.class);
            assertThat(writes(database)).isTrue();
        }
    }

    private static boolean writes(Database database) {
        try {
            database.looseDisks().add("after", "node");
            return true;
        } catch (StoreUnavailableException _) {
            return false;
        }
    }

    private static void until(BooleanSupplier condition) {
        for (int tries = 0; !condition.getAsBoolean(); tries++) {
            assertThat(tries).isLessThan(300);
            LockSupport.parkNanos(Duration.ofMillis(100).toNanos());
        }
    }
}
