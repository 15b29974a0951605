package dev.glovebox.sandboxes.audit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.glovebox.gateway.NetworkEvent;
import dev.glovebox.gateway.policy.Verdict;
import dev.glovebox.store.Database;
import dev.glovebox.store.Project;
import java.io.IOException;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AuditTrailTest {
    private static final InstantSource CLOCK = InstantSource.fixed(Instant.EPOCH);

    @TempDir
    Path directory;

    @Test
    void aFloodIsBoundedAndPushesOutNeitherCommandsNorFirstContacts() throws Exception {
        AuditTrail trail = new AuditTrail(directory, CLOCK);
        trail.allowed(AuditTrail.Kind.COMMAND, "the command");
        trail.network(request("once.test"));
        for (int i = 0; i < 10_000; i++) {
            trail.network(request("flood.test"));
        }
        List<JsonNode> records = read(trail, 0);
        assertThat(records.subList(0, 3))
                .extracting(record -> record.path("host").asText("command"))
                .containsExactly("command", "once.test", "flood.test");
        assertThat(records)
                .extracting(record -> record.path("seq").asInt())
                .isSorted()
                .endsWith(10_002)
                .hasSizeBetween(2000, 5000);
        assertThat(read(trail, 9999)).hasSize(3);
        assertThat(trail.seal()).isLessThan((Lane.SEGMENTS + 1L) * Lane.SEGMENT_BYTES);
    }

    @Test
    void afterACrashInTheMiddleOfALineTheNumbersGoOn() throws Exception {
        AuditTrail before = new AuditTrail(directory, CLOCK);
        before.allowed(AuditTrail.Kind.FILE, "one");
        before.allowed(AuditTrail.Kind.FILE, "two");
        Files.writeString(
                new Lane(directory, "lasting", _ -> {}).segments().getLast(),
                "{\"seq\":3,\"ti",
                StandardOpenOption.APPEND);
        AuditTrail after = new AuditTrail(directory, CLOCK);
        after.allowed(AuditTrail.Kind.FILE, "three");
        assertThat(read(after, 0))
                .extracting(record -> record.get("seq") + record.get("detail").asText())
                .containsExactly("1one", "2two", "3three");
    }

    @Test
    void aCallThatCannotBeRecordedYetIsRecordedOnceItCanBe() throws Exception {
        Path folder = directory.resolve("trail");
        AuditTrail trail = new AuditTrail(folder, CLOCK);
        Files.createFile(folder);
        trail.allowed(AuditTrail.Kind.COMMAND, "one");
        trail.allowed(AuditTrail.Kind.LIFECYCLE, "two");
        assertThatThrownBy(() -> trail.network(request("refused.test"))).isInstanceOf(UncheckedIOException.class);
        Files.delete(folder);
        trail.awaitBeyond(0, Duration.ofMinutes(1));
        assertThat(read(trail, 0))
                .extracting(record -> record.get("seq") + record.get("detail").asText())
                .containsExactly("1one", "2two");
    }

    @Test
    void aDeletedSandboxsTrailGoesAfterItsRetention() throws IOException {
        AtomicReference<Instant> now = new AtomicReference<>(Instant.EPOCH);
        Project project = new Project("team", "project");
        try (Database database = Database.open(directory)) {
            AuditTrails trails =
                    new AuditTrails(directory.resolve("audit"), database, Duration.ofDays(7), now::get, _ -> {});
            trails.of("box_1").allowed(AuditTrail.Kind.LIFECYCLE, "deleted");
            database.keptTrails().insert("box_1", project, "name", 1, now.get());
            for (int days : List.of(6, 8)) {
                now.set(Instant.EPOCH.plus(Duration.ofDays(days)));
                trails.sweep(_ -> {});
                assertThat(List.of(
                                trails.find(project, "name").isPresent(),
                                Files.exists(directory.resolve("audit/box_1"))))
                        .containsOnly(days < 7);
            }
        }
    }

    @Test
    void afterAGapNoEarlierFileGrowsAndNoneIsPushedOut() throws Exception {
        AuditTrail lost = new AuditTrail(directory, CLOCK);
        lost.network(request("first.test"));
        lost.network(request("first.test"));
        Path earlier = new Lane(directory, "traffic", _ -> {}).segments().getLast();
        String content = Files.readString(earlier);
        for (int gaps = 0; gaps < 2 * Lane.SEGMENTS; gaps++) {
            new AuditTrail(directory, CLOCK).beginAfterGap("lost");
        }
        AuditTrail next = new AuditTrail(directory, CLOCK);
        next.network(request("next.test"));
        next.network(request("next.test"));
        assertThat(earlier).hasContent(content);
        assertThat(read(next, 0))
                .extracting(record -> record.path("seq").asLong())
                .isSorted()
                .doesNotHaveDuplicates()
                .hasSize(4 + 2 * Lane.SEGMENTS);
    }

    private static NetworkEvent request(String host) {
        return new NetworkEvent(
                NetworkEvent.Kind.REQUEST, "http", host, null, 80, Verdict.allow("allow *"), false, "x".repeat(5000));
    }

    private static List<JsonNode> read(AuditTrail trail, long after) throws Exception {
        StringWriter lines = new StringWriter();
        try (AuditReader reader = trail.read(after)) {
            reader.copyTo(lines, Duration.ZERO);
        }
        return new JsonMapper()
                .readerFor(JsonNode.class)
                .<JsonNode>readValues(lines.toString())
                .readAll();
    }
}
