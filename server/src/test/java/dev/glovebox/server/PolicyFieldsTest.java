package dev.glovebox.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.glovebox.gateway.policy.NetworkPolicy;
import dev.glovebox.sandboxes.ApiException;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PolicyFieldsTest {
    private static final JsonMapper JSON = new JsonMapper();
    private static final String SECRET = "do-not-repeat";
    private static final String EVERYTHING = """
            {"allow": {
              "*.OK.test": [
                {"match": {"path": {"regex": "^/v\\\\d"}, "method": ["GET"], "headers": [{"key": {"exact": "A"}, "value": {"startsWith": "b"}}]},
                 "transform": [{"headers": {"X-Key": "do-not-repeat"}}]},
                {"match": {"queryString": [{"key": {"exact": "q"}}]}, "forwardURL": "https://proxy.test/p"},
                {"response": {"statusCode": 403, "body": "no", "contentType": "text/plain"}}],
              "b.test": []},
             "subnets": {"allow": ["10.0.0.0/8"], "deny": ["::/0"]}}""";

    @Test
    void aPolicyIsReadBackInTheFlatFormWithoutItsSecrets() throws IOException {
        assertThat(PolicyWire.of(PolicyFields.parse(EVERYTHING))).isEqualTo(JSON.readTree("""
                {"mode": "custom", "allowedDomains": ["*.OK.test", "b.test"], "allowedCIDRs": ["10.0.0.0/8"], "deniedCIDRs": ["::/0"],
                 "injectionRules": [{"domain": "*.OK.test", "headerNames": ["X-Key"], "match":
                   {"path": {"regex": "^/v\\\\d"}, "method": ["GET"], "headers": [{"key": {"exact": "A"}, "value": {"startsWith": "b"}}]}}],
                 "forwardRules": [{"domain": "*.OK.test", "forwardURL": "https://proxy.test/p", "match": {"queryString": [{"key": {"exact": "q"}}]}}],
                 "responseRules": [{"domain": "*.OK.test", "statusCode": 403}]}"""));
    }

    @Property(seed = "1")
    void withAnyPartReplacedItIsReadOrRefusedAndNeverRepeatsASecret(
            @ForAll Random random, @ForAll("values") String value) throws IOException {
        JsonNode policy = JSON.readTree(EVERYTHING);
        List<ObjectNode> objects = objectsIn(policy).toList();
        ObjectNode target = objects.get(random.nextInt(objects.size()));
        List<String> keys = target.propertyStream().map(Map.Entry::getKey).toList();
        target.set(keys.get(random.nextInt(keys.size())), JSON.readTree(value));
        try {
            NetworkPolicy read = PolicyFields.parse(policy.toString());
            assertThat(read + " " + PolicyWire.of(read)).doesNotContain(SECRET);
        } catch (IllegalArgumentException e) {
            assertThat(e).hasCauseInstanceOf(ApiException.class).hasMessageNotContaining(SECRET);
        }
    }

    @Provide
    Arbitrary<String> values() {
        return Arbitraries.oneOf(
                Arbitraries.of(
                        "null", "true", "-1", "1e99", "[]", "{}", "[null]", "[[]]", "[{}]", "[\"\"]", "{\"\": 1}"),
                Arbitraries.strings().ofMaxLength(20).map(text -> new TextNode(text).toString()));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {"alow": ["a.test"]}                                                                 | alow is not supported
            {"mode": "allow-all", "deniedCIDRs": ["1.0.0.0/8"]}                                  | deniedCIDRs: it cannot go with
            {"allow": "a.test"}                                                                  | allow must be a list
            {"allow": {"a.test": [{}]}}                                                          | exactly one of transform
            {"allow": {"a.test": [{"match": {"methods": ["GET"]}, "transform": []}]}}            | a.test[0].match.methods
            {"allow": {"a.test": [{"match": {"path": {}}, "transform": []}]}}                    | exactly one of exact
            {"allow": {"a.test": [{"transform": [{"headers": {"A": "do-not-repeat\\nB: c"}}]}]}} | one line
            {"allow": {"a.test": [{"transform": [{"headers": {"A": "<redacted>"}}]}]}}           | read back
            {"allow": {"a.test": [{"transform": [{"headers": {"Content_Length": "1"}}]}]}}       | the gateway's to set
            {"allow": {"a.test": [{"forwardURL": "https://u:do-not-repeat@b.test"}]}}            | credentials
            {"allow": {"a.test": [{"forwardURL": "http://999.0.0.1"}]}}                          | forwardURL
            {"allow": {"a.test": [{"response": {"statusCode": 200, "body": "x"}}]}}              | contentType is required
            {"injectionRules": [{"domain": "a.test", "headerNames": ["A"]}]}                     | headerNames
            {"injectionRules": [{"domain": "a.test", "headers": {"A": do-not-repeat}}]}          | not valid JSON
            """)
    void aMistakeIsRefusedByName(String policy, String named) {
        assertThatThrownBy(() -> PolicyFields.parse(policy))
                .hasMessageContaining(named)
                .hasMessageNotContaining(SECRET);
    }

    @Test
    void aPolicyThatAllowsNothingResolvesNothing() {
        assertThat(Stream.of("{}", "{\"allow\": []}", "{\"subnets\": {\"deny\": [\"1.0.0.0/8\"]}}"))
                .noneMatch(json -> PolicyFields.parse(json).lookUp("a.test").allowed());
    }

    private static Stream<ObjectNode> objectsIn(JsonNode node) {
        return Stream.concat(
                node instanceof ObjectNode object ? Stream.of(object) : Stream.empty(),
                node.valueStream().flatMap(PolicyFieldsTest::objectsIn));
    }
}
