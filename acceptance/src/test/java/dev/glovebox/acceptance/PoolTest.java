package dev.glovebox.acceptance;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Sandboxes that booted before anyone asked for them, and those that doze. */
@Tag("slow")
class PoolTest {
    private static final String RANDOM_AND_CLOCK = "head -c 16 /dev/urandom | base64; date +%s%3N";

    @ParameterizedTest
    @ValueSource(strings = {"gvisor", "qemu-emulated"})
    void aSpareServesOnceAndIsAsNew(String isolation) throws IOException, InterruptedException {
        try (TestServer server = new TestServer("--isolation", isolation, "--pool", "2").open()) {
            Api other = server.api().as(server.createToken("other", "web"));
            List<String> spares = awaitSpares(server, 2);
            Thread.sleep(2000);
            long asked = System.currentTimeMillis();
            Box first = server.api().create(Map.of("env", Map.of("MINE", "yes")));
            Box second = other.create();
            assertThat(List.of(first.id(), second.id())).containsExactlyInAnyOrderElementsOf(spares);
            assertThat(server.api().get(first.sandboxPath() + "/audit").body()).contains("from the pool");
            assertThat(first.billedMillis()).isLessThanOrEqualTo(System.currentTimeMillis() - asked);
            assertThat(first.session().path("activeCpuDurationMs").asLong()).isLessThan(100);

            List<String> said = first.sh(RANDOM_AND_CLOCK + "; echo $MINE | tee f")
                    .succeeded()
                    .lines()
                    .toList();
            assertThat(Long.parseLong(said.get(1))).isBetween(asked - 1000, System.currentTimeMillis() + 1000);
            assertThat(said.get(2)).isEqualTo("yes");
            assertThat(second.sh(RANDOM_AND_CLOCK + "; echo $MINE; ls").succeeded())
                    .doesNotContain(said.getFirst())
                    .endsWith("\n\n");

            second.api().delete(second.sandboxPath()).ok();
            first.stop();
            assertThat(first.resume().read("f").body()).isEqualTo("yes\n");
            assertThat(awaitSpares(server, 2)).doesNotContainAnyElementsOf(spares);
        }
    }

    @Test
    void aSnapshotInDemandGetsSparesWhichGoWithItAndACrashLeavesNone() throws IOException {
        try (TestServer server = new TestServer().open()) {
            server.terminate();
            server.start("--pool", "1");
            Box source = server.api().create();
            source.sh("echo saved > f").succeeded();
            String snapshot = source.snapshot();
            server.api().createFrom(snapshot).sh("echo changed > f").succeeded();
            awaitSpares(server, 1);
            server.api().createFrom(snapshot);
            List<String> spares = awaitSpares(server, 2);
            Box third = server.api().createFrom(snapshot);
            assertThat(third.id()).isIn(spares);
            assertThat(third.read("f").body()).isEqualTo("saved\n");

            awaitSpares(server, 2);
            server.api().delete("/v2/sandboxes/snapshots/" + snapshot).ok();
            String killed = awaitSpares(server, 1).getFirst();
            ProcessHandle.of(Traces.runtimeOf(killed)).orElseThrow().destroyForcibly();
            Eventually.holds(() -> assertThat(awaitSpares(server, 1)).doesNotContain(killed));

            String abandoned = awaitSpares(server, 1).getFirst();
            server.kill(server.helper());
            server.start();
            assertThat(Traces.processesOf(abandoned)).isEmpty();
            assertThat(third.read("f").body()).isEqualTo("saved\n");
            server.clear();
        }
    }

    @Test
    void sparesGiveWayOnAFullHost() throws IOException {
        try (TestServer server = new TestServer("--pool", "4", "--max-sandboxes", "2").open()) {
            awaitSpares(server, 2);
            Map<String, ?> otherKind = Map.of("resources", Map.of("vcpus", 1));
            server.api().create(otherKind).sh("true").succeeded();
            server.api().create(otherKind).sh("true").succeeded();
            assertThat(server.api().post("/v3/sandboxes", Map.of()).refused(429, "host_full"))
                    .contains("--max-sandboxes");
            server.clear();
        }
    }

    @Test
    void aServerThatCannotListenLeavesNoSpare(@TempDir Path directory) throws IOException {
        Set<String> before = Traces.onHost();
        try (ServerSocket taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            Shell.Result result = new Shell()
                    .glovebox(
                            "serve",
                            "--isolation",
                            "gvisor",
                            "--pool",
                            "2",
                            "--data-dir",
                            directory,
                            "--listen",
                            "127.0.0.1:" + taken.getLocalPort());
            assertThat(result.err()).contains("cannot listen");
        }
        Traces.assertNothingAddedSince(before);
    }

    @Test
    void onlyASandboxWithNoProgramDozesAndItsNextCommandHasTheRightTime() throws IOException, InterruptedException {
        try (TestServer server = new TestServer().open()) {
            Box ticking = server.api().create();
            ticking.sh("(sleep 3; date +%s%3N > rang) >/dev/null 2>&1 &").succeeded();
            Box idle = server.api().create();
            Eventually.holds(() -> assertThat(isFrozen(idle.id())).isTrue());
            Thread.sleep(5000);

            long asked = System.currentTimeMillis();
            assertThat(Long.parseLong(ticking.read("rang").body().strip())).isLessThan(asked);
            assertThat(Long.parseLong(idle.sh("date +%s%3N").succeeded().strip()))
                    .isBetween(asked - 100, System.currentTimeMillis() + 100);
            Eventually.holds(() -> assertThat(isFrozen(idle.id())).isTrue());
            idle.forkLive(1).getFirst().sh("true").succeeded();
            server.clear();
        }
    }

    /** Returns the ids of the frozen guests that have no owner, once there are so many. */
    private static List<String> awaitSpares(TestServer server, int count) {
        List<String> spares = new ArrayList<>();
        Eventually.holds(() -> {
            spares.clear();
            List<String> owned = server.api().all("sessions").stream()
                    .map(session -> session.path("id").asText())
                    .toList();
            Stream.of(server.data().resolve("machine/guests").toFile().list())
                    .filter(id -> !owned.contains(id))
                    .forEach(spares::add);
            assertThat(spares).hasSize(count).allMatch(PoolTest::isFrozen);
        });
        // It is frozen a moment before it is on its shelf.
        LockSupport.parkNanos(Duration.ofMillis(300).toNanos());
        return spares;
    }

    private static boolean isFrozen(String guestId) {
        return new Shell()
                .bash("find /sys/fs/cgroup -path '*/" + guestId
                        + "/*' '(' -name freezer.state -o -name cgroup.freeze ')' -exec cat {} + || true")
                .succeeded()
                .matches("(FROZEN|1)\\n");
    }
}
