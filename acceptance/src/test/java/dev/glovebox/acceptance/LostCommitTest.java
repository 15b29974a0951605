package dev.glovebox.acceptance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.store.PostgresServer;
import java.io.IOException;
import java.net.URI;
import java.util.Map;
import java.util.function.IntConsumer;
import java.util.function.IntFunction;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A transaction commits, and the server hears only that its connection has gone. Each one of a request does in turn. */
@Tag("slow")
class LostCommitTest {
    private static final TestServer SERVER = new TestServer();
    private static PostgresServer postgres;
    private static LossyProxy proxy;

    @BeforeAll
    static void start() throws IOException {
        postgres = new PostgresServer();
        String database = postgres.newDatabase();
        int port = URI.create(database).getPort();
        proxy = new LossyProxy(port);
        SERVER.variables().put("GLOVEBOX_DATABASE", database.replace(":" + port, ":" + proxy.port()));
        SERVER.variables().put("GLOVEBOX_MASTER_KEY", "k".repeat(42) + "A=");
        SERVER.open();
    }

    @AfterEach
    void nothingIsLeft() throws IOException {
        SERVER.clear();
        assertThat(SERVER.log()).doesNotContain("ERROR");
    }

    @AfterAll
    static void stop() throws IOException {
        try (var _ = postgres;
                var _ = proxy) {
            SERVER.close();
        }
    }

    @Test
    void aSandboxWhoseResumeFailedResumesWithItsFiles() {
        Box box = SERVER.api().create();
        box.sh("echo kept > word").succeeded();
        box.stop();
        losingEachCommit(
                _ -> SERVER.api().get(box.sandboxPath() + "?resume=true"),
                _ -> Eventually.holds(() -> {
                    Box resumed = box.resume();
                    assertThat(resumed.read("word").body()).isEqualTo("kept\n");
                    resumed.stop();
                }));
    }

    @Test
    void aSnapshotThatFailedIsFinishedWithTheLifetimeThatWasAskedFor() {
        Box[] box = {SERVER.api().create()};
        box[0].sh("echo 1 > number").succeeded();
        losingEachCommit(_ -> SERVER.api().post(box[0].path() + "/snapshot", Map.of("expiration", 0)), number -> {
            box[0] = box[0].resume();
            assertThat(box[0].sh("cat number; echo " + (number + 1) + " > number")
                            .succeeded())
                    .isEqualTo(number + "\n");
            assertThat(SERVER.api().all("snapshots"))
                    .hasSize(number)
                    .noneMatch(snapshot -> snapshot.hasNonNull("expiresAt"));
        });
    }

    @Test
    void aRollbackThatFailedLeavesNoSessionWhoseWorkWouldBeDropped() {
        Box first = SERVER.api().create();
        String snapshot = first.snapshot();
        first.resume();
        losingEachCommit(
                _ -> SERVER.api().post(first.sandboxPath() + "/rollback", Map.of("snapshotId", snapshot)),
                number -> Eventually.holds(() -> {
                    Box box = first.resume();
                    box.sh("echo " + number + " > number").succeeded();
                    box.stop();
                    assertThat(first.resume().read("number").body()).isEqualTo(number + "\n");
                }));
    }

    @Test
    void aDriveThatIsListedAfterItsForkFailedHasTheFiles() {
        SERVER.api().post("/v1/drives/first", Map.of()).created();
        Box writer = mounting("first");
        writer.sh("echo kept > /data/word").succeeded();
        writer.stop();
        losingEachCommit(
                number -> SERVER.api().post("/v1/drives/first/fork", Map.of("name", "fork" + number)),
                number -> assertThat(
                                mounting("fork" + number).read("/data/word").body())
                        .isEqualTo("kept\n"));
    }

    private static Box mounting(String drive) {
        return SERVER.api().create(Map.of("persistent", false, "mounts", Map.of("/data", Map.of("drive", drive))));
    }

    private static void losingEachCommit(IntFunction<Api.Reply> request, IntConsumer check) {
        int rounds = 0;
        for (boolean lost = true; lost; ) {
            int number = ++rounds;
            lost = proxy.losingCommit(
                    number, () -> assertThat(request.apply(number).status()).isIn(200, 201, 503));
            check.accept(number);
        }
        assertThat(rounds).as("rounds, the last of which lost nothing").isGreaterThan(1);
    }
}
