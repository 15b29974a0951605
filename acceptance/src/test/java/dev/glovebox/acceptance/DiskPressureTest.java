package dev.glovebox.acceptance;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** A server on a small filesystem of its own, which other programs and its own tenants fill. */
@Tag("slow")
class DiskPressureTest {
    @RegisterExtension
    static final TestServer server = new TestServer("--disk-reserve", "512M").onFilesystemOf("4G");

    private static final Map<String, ?> KEEP_ONE = Map.of("keepLastSnapshots", Map.of("count", 1));
    /** Prints and syncs a few bytes at a time. */
    static final String STEADY = """
            i=0; until [ -e stop ]; do i=$((i + 1)); echo $i >> log; sync log || exit 1; echo $i; sleep 0.05; done""";

    @Test
    void whileSomethingElseFillsTheDiskNothingIsLostAndWorkGoesOn() throws Exception {
        Box idle = api().create(KEEP_ONE);
        idle.sh("head -c 30M /dev/urandom > unsynced; sha256sum unsynced > sum").succeeded();
        Box steady = api().create();
        String steadily = steady.detach(STEADY, Map.of());
        Box heavy = api().create();
        String heavily = heavy.detach("""
                touch started; until [ -e go ]; do sleep 0.1; done
                for i in $(seq 12); do dd if=/dev/zero of=$i bs=1M count=8 conv=fsync status=none || exit 1; sleep 0.1; done""", Map.of());
        heavy.awaitFile("started");
        FullDisk.emptyTheLogOf(server);
        try (FullDisk _ = new FullDisk(server.data())) {
            Eventually.holds(() -> assertThat(health()).isEqualTo("503 host_full"));
            api().post("/v3/sandboxes", "").refused(429, "host_full");
            idle.upload(Box.archive("vercel/uploaded", 0644, new byte[3_000_000]))
                    .ok();
            heavy.upload(Box.archive("vercel/go", 0644, new byte[0]));
            Eventually.holds(() -> assertThat(heavy.session().path("notice").asText())
                    .contains("free disk space", "waiting for room"));
            Thread.sleep(Duration.ofSeconds(2));
        }
        Eventually.holds(() -> assertThat(health()).isEqualTo("200 ok"));
        heavy.await(heavily).succeeded();
        assertThat(heavy.session().has("notice")).isFalse();
        steady.sh("touch stop").succeeded();
        assertThat(steady.await(steadily).succeeded())
                .isEqualTo(steady.read("log").body());

        idle.sh("echo later > after").succeeded();
        assertThat(idle.stop().path("session").has("notice")).isFalse();
        assertThat(idle.resume()
                        .sh("sha256sum -c sum; wc -c < uploaded; cat after")
                        .succeeded())
                .isEqualTo("unsynced: OK\n3000000\nlater\n");
    }

    @Test
    void aStopThatTheFullDatabaseRefusesIsFinishedWhenRoomReturns() throws IOException {
        Box box = api().create();
        box.sh("echo kept > f").succeeded();
        FullDisk.emptyTheLogOf(server);
        try (FullDisk _ = new FullDisk(server.data())) {
            api().post(box.path() + "/stop", "").refused(429, "host_full");
        }
        Eventually.holds(() -> assertThat(box.session().path("status").asText()).isEqualTo("stopped"));
        assertThat(box.resume().read("f").body()).isEqualTo("kept\n");
    }

    @Test
    void aDiskThatLostAWriteIsNotCalledCleanAndEvictsNothing() throws Exception {
        try (TestServer own =
                new TestServer("--disk-reserve", "128M").onFilesystemOf("2G").open()) {
            Box first = own.api().create(KEEP_ONE);
            first.sh("echo good > f").succeeded();
            String good = first.stop().at("/snapshot/id").asText();
            Box box = first.resume();
            box.detach("sleep 3; dd if=/dev/zero of=big bs=1M count=400 conv=fsync", Map.of());
            long runtime = Traces.runtimeOf(box.id());
            // Room is held only while a helper runs.
            own.kill(own.helper());
            try (FullDisk _ = new FullDisk(own.data())) {
                Eventually.holds(() -> assertThat(Files.readAllLines(Path.of("/proc/" + runtime + "/io")))
                        .anyMatch(line -> line.matches("write_bytes: [4-9]\\d{8}")));
                // The guest's own fsync fails meanwhile.
                Thread.sleep(Duration.ofSeconds(3));
            }
            own.start();
            JsonNode stopped = box.stop().path("session");
            assertThat(stopped.path("status").asText()).isEqualTo("failed");
            assertThat(stopped.path("notice").asText()).contains("a write to the host's disk failed");
            assertThat(own.api().createFrom(good).read("f").body()).isEqualTo("good\n");
        }
    }

    @Test
    void aProjectThatFillsTheDiskIsStoppedAndNobodyElse() {
        Api hog = api().as(server.createToken("acme", "hog"));
        Box resting = api().create();
        resting.sh("echo kept > f").succeeded();
        resting.stop();
        Box neighbour = api().create();
        String steadily = neighbour.detach(STEADY, Map.of());

        Box writer = hog.create();
        Box.Run run = writer.sh("for i in $(seq 400); do dd if=/dev/zero of=$i bs=10M count=1 status=none; done");
        assertThat(List.of(run.exitCode(), run.limit())).containsExactly(137, "host_disk");
        assertThat(run.err()).contains("its share of the host's disk");
        assertThat(hog.post("/v3/sandboxes", "").refused(429, "host_full")).contains("--project-disk-share");

        assertThat(health()).isEqualTo("200 ok");
        assertThat(resting.resume().sh("head -c 50M /dev/zero > more; cat f").succeeded())
                .isEqualTo("kept\n");
        neighbour.sh("touch stop").succeeded();
        neighbour.await(steadily).succeeded();

        // It can still get at its files, and has room again once it has deleted them.
        assertThat(writer.resume().sh("wc -c < 1").succeeded()).isEqualTo("10485760\n");
        hog.delete(writer.sandboxPath() + "?deleteOrphanSnapshots=true").ok();
        Eventually.holds(
                () -> hog.delete(hog.create(Map.of("persistent", false)).sandboxPath())
                        .ok());
    }

    @Test
    void blocksThatSnapshotsShareCountOnceTowardsAPlan() {
        Api small = api().as(server.createToken("acme", "small"));
        new Shell()
                .with("DATA", server.data())
                .bash("\"$GLOVEBOX\" project set --data-dir \"$DATA\" --team acme --project small --limit storage=200M")
                .succeeded();
        Box box = small.create();
        box.sh("head -c 20M /dev/urandom > f").succeeded();
        for (int round = 0; round < 12; round++) {
            box.stop();
            box = box.resume();
        }
        box.sh("dd if=/dev/zero of=more bs=10M count=20").succeeded();
        box.stop();
        assertThat(small.get(box.sandboxPath() + "?resume=true").refused(402, "plan_limit"))
                .contains("storage");
        small.delete(box.sandboxPath() + "?deleteOrphanSnapshots=true").ok();
    }

    @Test
    void aLargeWriteToAnotherFilesystemRefusesNothing(@TempDir Path elsewhere) throws IOException {
        // All but a little above the reserve is taken, so that the host's cache easily holds more than what is left.
        Path ballast = server.data().resolve("ballast");
        try {
            new Shell()
                    .run("fallocate", "-l", server.data().toFile().getUsableSpace() - (650L << 20), ballast)
                    .succeeded();
            new Shell()
                    .in(elsewhere)
                    .bash("dd if=/dev/zero of=large bs=10M count=70")
                    .succeeded();
            assertThat(api().create().sh("echo fine").succeeded()).isEqualTo("fine\n");
        } finally {
            Files.delete(ballast);
        }
    }

    private static Api api() {
        return server.api();
    }

    private static String health() {
        Api.Reply reply = api().get("/healthz");
        return reply.status() + " " + Api.parse(reply.body()).path("status").asText();
    }
}
