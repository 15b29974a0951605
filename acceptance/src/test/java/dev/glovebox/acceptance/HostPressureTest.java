package dev.glovebox.acceptance;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/**
 * The host runs short while one project has several sandboxes and another has one. The host is played by the cgroup of all
 * of this server's guests, which each test makes small.
 */
@Tag("slow")
class HostPressureTest {
    private static final String HOLD_MEGABYTES =
            "python3 -c 'import time; held = b\"x\" * (%d << 20); open(\"held\", \"w\").close(); time.sleep(600)'";

    /** It starts as in a pod that requests little of its machine. */
    @RegisterExtension
    static final TestServer SERVER = new TestServer().launchedBy(launcherWithScore(990));

    private static Api other;

    private Box neighbour;
    private List<Box> greedy;
    private Runnable restoreLimit = () -> {};

    @BeforeAll
    static void createToken() {
        other = SERVER.api().as(SERVER.createToken("acme", "other"));
    }

    @BeforeEach
    void createSandboxes() {
        neighbour = other.create(Map.of("persistent", false));
        greedy = Stream.generate(SERVER.api()::create).limit(4).toList();
    }

    @AfterEach
    void deleteNeighbour() {
        restoreLimit.run();
        other.delete(neighbour.sandboxPath()).ok();
    }

    @Test
    void outOfMemoryEndsASandboxOfTheProjectThatHoldsMostAndNotTheLargestSandbox() throws IOException {
        limitAll(neighbour, 1100L << 20, "memory.max", "memory.limit_in_bytes");
        hold(neighbour, 400);
        greedy.subList(0, 3).forEach(box -> hold(box, 130));
        greedy.getLast().detach(HOLD_MEGABYTES.formatted(250), Map.of());

        Box ended = awaitEnded("memory", "the host ran out of memory");
        assertThat(neighbour.sh("pgrep -cx python3").succeeded()).isEqualTo("1\n");
        assertThat(ended.resume().sh("echo fine").succeeded()).isEqualTo("fine\n");
    }

    @Test
    void outOfProcessIdsEndsASandboxOfTheProjectThatHoldsMost() throws IOException {
        greedy.forEach(box -> box.detach("for i in $(seq 15); do sleep 600 & done; touch started; wait", Map.of()));
        greedy.forEach(box -> box.awaitFile("started"));
        long used =
                Long.parseLong(read(GuestCgroup.file(neighbour, "pids.current").resolveSibling("../pids.current")));
        limitAll(neighbour, used * 100 / 85, "pids.max");
        assertThat(other.post("/v3/sandboxes", Map.of()).refused(429, "host_full"))
                .contains("process ids");

        // It is the neighbour that asks for the last ones.
        neighbour
                .sh("for i in $(seq %d); do sleep 600 & sleep 0.1; done".formatted(used / 10))
                .succeeded();
        awaitEnded("processes", "the host ran out of process ids");
    }

    @Test
    void aProjectsBusySandboxesTogetherWeighAsMuchAsAnothersOne() throws IOException {
        long whole = cpuWeight(neighbour);
        List<String> busy = greedy.stream()
                .map(box -> box.detach("while :; do :; done", Map.of()))
                .toList();
        String modest = neighbour.detach("while sleep 0.1; do :; done", Map.of());
        Eventually.holds(() -> assertThat(cpuWeight(greedy.getFirst())).isEqualTo(whole / greedy.size()));
        assertThat(cpuWeight(neighbour)).isEqualTo(whole);

        busy.forEach(command ->
                SERVER.api().post(command + "/kill", Map.of("signal", 9)).ok());
        Eventually.holds(() -> assertThat(cpuWeight(greedy.getFirst())).isEqualTo(whole));
        other.post(modest + "/kill", Map.of("signal", 9)).ok();
    }

    @Test
    void aServerThatStartsAsTheKernelsFirstChoiceComesAfterEveryGuest() throws IOException {
        String guest = Files.readAllLines(
                        GuestCgroup.file(neighbour, "pids.max").resolveSibling("cgroup.procs"))
                .getFirst();
        assertThat(Integer.valueOf(read(score(Long.parseLong(guest))))).isGreaterThanOrEqualTo(500);
        assertThat(List.of(
                        read(score(SERVER.helper().pid())),
                        read(score(SERVER.server().pid()))))
                .containsOnly("0");
    }

    private static Path launcherWithScore(int score) {
        try {
            Path script = Files.createTempFile("glovebox", ".sh");
            script.toFile().deleteOnExit();
            Files.writeString(script, "#!/bin/sh\nexec choom -n %d -- '%s' \"$@\"\n".formatted(score, Shell.GLOVEBOX));
            return Files.setPosixFilePermissions(script, PosixFilePermissions.fromString("rwx------"));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private Box awaitEnded(String limit, String message) {
        Eventually.holds(() ->
                assertThat(Stream.concat(greedy.stream(), Stream.of(neighbour))).anyMatch(HostPressureTest::hasEnded));
        assertThat(hasEnded(neighbour)).as("the neighbour has ended").isFalse();
        List<Box> ended = greedy.stream().filter(HostPressureTest::hasEnded).toList();
        assertThat(ended).hasSizeLessThan(greedy.size());
        assertThat(ended.getFirst().session().path("limit").asText()).isEqualTo(limit);
        assertThat(ended.getFirst().session().path("notice").asText()).contains(message);
        return ended.getFirst();
    }

    private static boolean hasEnded(Box box) {
        return box.session().path("status").asText().matches("stopped|failed");
    }

    private static void hold(Box box, int megabytes) {
        box.detach(HOLD_MEGABYTES.formatted(megabytes), Map.of());
        box.awaitFile("held");
    }

    private void limitAll(Box any, long limit, String... names) throws IOException {
        Path own = GuestCgroup.file(any, names);
        Path shared = own.getParent().resolveSibling(own.getFileName());
        String before = read(shared);
        Files.writeString(shared, Long.toString(limit));
        restoreLimit = () -> new Shell().input(before).run("tee", shared).succeeded();
    }

    private static long cpuWeight(Box box) throws IOException {
        return Long.parseLong(read(GuestCgroup.file(box, "cpu.weight", "cpu.shares")));
    }

    private static Path score(long pid) {
        return Path.of("/proc/" + pid + "/oom_score_adj");
    }

    private static String read(Path file) throws IOException {
        return Files.readAllLines(file).getFirst();
    }
}
