package dev.glovebox.workers;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.NullNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.AlphaChars;
import net.jqwik.api.constraints.Size;
import net.jqwik.api.constraints.StringLength;
import org.junit.jupiter.api.Test;

/** What a worker gives the server is either read or refused with a reason, whatever it is. */
class WorkerOutputTest {
    private static final String MANIFEST = """
            {"credentials": [{"key": "K", "network": [{"domain": "a.test", "transform": [{"headers": {"X-K": "{{credential}}"}}]}]}],
             "pacers": [{"key": "p", "config": {"allowedRequests": 1, "intervalMs": 1}}],
             "databases": [{"key": "d", "config": {"primaryKeyProperty": "t", "schema": {"properties": {
               "t": {"type": "title"}, "n": {"type": "number"}, "d": {"type": "date"}, "f": {"type": "file"}, "p": {"type": "place"}, "r": {"type": "relation"}}}}}],
             "capabilities": [{"_tag": "sync", "key": "s", "config": {"databaseKey": "d", "schedule": {"type": "interval", "intervalMs": 60000}}},
               {"_tag": "tool", "key": "a tool", "config": {"schema": {"type": "object", "properties": {"a": {"enum": [1]}}}}},
               {"_tag": "oauth", "key": "o", "config": {"name": "o", "authorizationParams": {"a": "b"}}}]}""";
    private static final String PAGE = """
            {"changes": [{"type": "upsert", "key": "k", "upstreamUpdatedAt": "2026-01-02T03:04:05+0100", "properties": {
               "t": [["a"], ["b", [["b"]]]], "n": [["1e3"]], "d": [["x", [["d", {"start_date": "2026-01-02"}]]]],
               "f": [["f", [["a", "u"]]]], "p": {"lat": 1, "lon": 2}, "r": [{"value": "k"}]}}, {"type": "delete", "key": "j"}],
             "hasMore": true, "nextUserContext": "é\\"", "nextPacerStates": {"p": {"lastScheduledAtMs": 5}}}""";
    private static final Manifest READ = ManifestReader.read(MANIFEST);

    private static SyncPage page(String json) {
        return SyncPage.read(json, READ, READ.all(Capability.Sync.class).getFirst());
    }

    @Test
    void aPageHasPlainValues() {
        SyncPage page = page(PAGE);
        assertThat(page.changes().getFirst().document()).isEqualTo("""
                {"properties":{"t":"ab","n":1000,"d":"2026-01-02","f":[{"name":"f","url":"u"}],"p":{"lat":1,"lon":2},"r":["k"]}}""");
        assertThat(page.changes().getFirst().upstreamAt()).isEqualTo("2026-01-02T02:04:05Z");
        assertThat(List.of(page.deletes(), page.state(), page.pacers()))
                .containsExactly(1L, "\"é\\\"\"", Map.of("p", 5L));
        assertThatThrownBy(() -> page("{\"changes\": []}")).hasMessageContaining("hasMore");
        assertThatThrownBy(() -> page("{\"changes\": [], \"hasMore\": true}")).hasMessageContaining("nextState");
    }

    @Test
    void aFieldThatTheUpstreamLeftBlankIsEmpty() {
        assertThat(page("""
{"hasMore": false, "changes": [{"type": "upsert", "key": "k", "properties":
  {"t": [[""]], "n": [[""]], "d": [[null]], "f": [["", [["a", ""]]]]}}]}""").changes().getFirst().document())
                .isEqualTo("{\"properties\":{\"t\":\"\",\"n\":null,\"d\":null,\"f\":[]}}");
    }

    @Property(seed = "1", tries = 1500)
    void anyValueInAnyPlaceIsReadOrRefused(@ForAll boolean manifest, @ForAll Random random) {
        JsonNode root = Json.tree("", manifest ? MANIFEST : PAGE, 1000);
        List<JsonNode> nodes = new ArrayList<>(List.of(root));
        for (int i = 0; i < nodes.size(); i++) {
            nodes.get(i).forEach(nodes::add);
        }
        JsonNode other = nodes.get(random.nextInt(nodes.size())).deepCopy();
        nodes.removeIf(JsonNode::isEmpty);
        JsonNode parent = nodes.get(random.nextInt(nodes.size()));
        JsonNode value = random.nextInt(5) == 0 ? NullNode.getInstance() : other;
        if (parent instanceof ObjectNode object) {
            object.set(
                    object.propertyStream()
                            .toList()
                            .get(random.nextInt(object.size()))
                            .getKey(),
                    value);
        } else {
            ((ArrayNode) parent).set(random.nextInt(parent.size()), value);
        }
        try {
            assertThat(
                            manifest
                                    ? ManifestReader.read(root.toString())
                                            .capabilities()
                                            .toString()
                                    : page(root.toString()).json())
                    .isNotEmpty();
        } catch (IllegalArgumentException refusal) {
            assertThat(refusal).hasMessageMatching("(?s).*[a-z] [a-z].*");
        }
    }

    @Property(seed = "1", tries = 300)
    void aClipKeepsBothEndsHoweverTheTextArrives(
            @ForAll @Size(max = 20) List<@AlphaChars @StringLength(max = 30) String> pieces) {
        Clip clip = new Clip(40);
        pieces.forEach(clip::add);
        String text = String.join("", pieces);
        assertThat(clip.toString())
                .isEqualTo(
                        text.length() <= 40
                                ? text
                                : "%s\n[… %d characters left out …]\n%s"
                                        .formatted(
                                                text.substring(0, 20),
                                                text.length() - 40,
                                                text.substring(text.length() - 20)));
    }
}
