package dev.glovebox.acceptance;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Pauses that the server decides on, or that outlast it. */
@Tag("slow")
class PauseTest {
    private static final String SERVING =
            "echo shown > /dev/shm/page; cd /dev/shm; exec python3 -m http.server --bind 127.0.0.1";

    @Test
    void onlyAnIdleSandboxIsPausedAndAPreviewRequestWakesIt() throws IOException {
        try (TestServer server = new TestServer("--idle-pause", "2s").open()) {
            Box busy = server.api().create();
            busy.detach("while :; do :; done", Map.of());
            Box awaited = server.api().create();
            CompletableFuture<Box.Run> waiting =
                    CompletableFuture.supplyAsync(() -> awaited.sh("mkfifo go; cat go"), Thread::startVirtualThread);
            Box idle = server.api().create(Map.of("ports", List.of(8000)));
            idle.detach(SERVING, Map.of());

            Eventually.holds(() -> assertThat(idle.isPaused()).isTrue());
            assertThat(Traces.processesOf(idle.id())).isEmpty();
            for (Box awake : List.of(busy, awaited)) {
                assertThat(server.api().get(awake.sandboxPath() + "/audit").body())
                        .contains("created")
                        .doesNotContain("paused");
            }
            assertThat(new Shell()
                            .run(
                                    "curl",
                                    "-sS",
                                    "--noproxy",
                                    "*",
                                    idle.json().at("/routes/0/url").asText() + "/page")
                            .succeeded())
                    .isEqualTo("shown\n");
            awaited.sh("echo > go").succeeded();
            waiting.join().succeeded();
            server.clear();
        }
    }

    @Test
    void aPauseOutlastsTheServerAndMemoryThatNoLongerFitsGivesWayToTheFiles() throws IOException {
        try (TestServer server = new TestServer().open()) {
            List<Box> boxes = List.of(
                    server.api().create(Map.of("name", "fits")), server.api().create(Map.of("name", "stale")));
            List<String> commands = boxes.stream()
                    .map(box -> box.detach("mkfifo go; echo kept > f; head -n 1 <>go", Map.of()))
                    .toList();
            boxes.forEach(box -> box.awaitFile("f"));
            server.shell().bash("$GLOVEBOX pause fits; $GLOVEBOX pause stale").succeeded();
            assertThat(server.terminate()).isZero();
            Path record =
                    server.data().resolve("machine/guests/" + boxes.getLast().id() + "/guest.json");
            Files.writeString(record, Files.readString(record).replaceFirst("\"CPU\":\"", "$0another "));
            server.start();
            server.kill(server.helper());
            server.start();

            assertThat(boxes).allMatch(Box::isPaused);
            server.shell()
                    .bash(
                            "$GLOVEBOX resume fits; $GLOVEBOX fork --live --count 2 fits twin; $GLOVEBOX exec twin-2 -- pgrep -x head")
                    .succeeded();
            boxes.getFirst().sh("echo woken > go").succeeded();
            assertThat(boxes.getFirst().await(commands.getFirst()).succeeded()).isEqualTo("woken\n");

            assertThat(server.shell().glovebox("resume", "stale").err()).contains("CPU has changed", "from its files");
            assertThat(boxes.getLast().read("f").body()).isEqualTo("kept\n");
            assertThat(boxes.getLast().await(commands.getLast()).exitCode()).isEqualTo(137);
            server.clear();
        }
    }
}
