package dev.glovebox.acceptance;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What does not depend on the driver, on gVisor. The files that mostly wait run beside the others. */
@Tag("slow")
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class NetworkTest {
    private static Set<String> before;
    private static CompletableFuture<Void> waiting;

    @BeforeAll
    static void startThoseThatWait() {
        before = Traces.onHost();
        waiting = CompletableFuture.runAsync(
                () -> List.of("silence", "syncs").forEach(name -> NetworkLab.runAmongOthers(name, "gvisor")),
                Thread::startVirtualThread);
    }

    @AfterAll
    static void nothingIsLeftBehind() {
        waiting.exceptionally(_ -> null).join();
        Traces.assertNothingAddedSince(before);
    }

    @Order(1)
    @ParameterizedTest
    @ValueSource(
            strings = {"sdks", "clis", "agents", "accounts", "commands", "workers", "firewall", "broker", "previews"})
    void passes(String name) {
        NetworkLab.runAmongOthers(name, "gvisor");
    }

    @Order(1)
    @Test
    void theConsolePasses() {
        NetworkLab.runAmongOthers("console", "gvisor");
    }

    @Order(2)
    @Test
    void silenceAndSyncsPass() {
        assertThat(waiting).succeedsWithin(Duration.ofMinutes(9));
    }
}
