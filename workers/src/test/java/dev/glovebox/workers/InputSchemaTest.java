package dev.glovebox.workers;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.TextNode;
import java.util.List;
import java.util.Random;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class InputSchemaTest {
    private static JsonNode json(String text) {
        return Json.tree("", text.replace('\'', '"'), 100_000);
    }

    @Test
    void anErrorNamesTheFieldAndWhatWasExpected() {
        JsonNode schema = json(
                "{'properties': {'items': {'items': {'properties': {'n': {'type': 'integer'}}, 'required': ['id']}}}}");
        assertThat(InputSchema.check(schema, json("{'items': [{'id': 1}, {'n': 'x'}]}"), true)
                        .orElseThrow()
                        .fields())
                .containsExactlyInAnyOrder(
                        new Failure.Field("items[1].n", "string found, integer expected"),
                        new Failure.Field("items[1].id", "is required"));
    }

    @Test
    void aSchemaThatWouldTakeExponentialTimeIsCutShort() {
        String chain = IntStream.range(0, 60)
                .mapToObj(i ->
                        "'d%d': {'allOf': [{'$ref': '#/$defs/d%d'}, {'$ref': '#/$defs/d%<d'}]},".formatted(i, i + 1))
                .collect(Collectors.joining());
        for (String property : List.of(
                "{'$ref': '#/$defs/d0'}",
                "{'pattern': '^(.*a){30}b$'}",
                "{'pattern': '" + "(|)".repeat(60) + "(?!)'}")) {
            JsonNode schema = InputSchema.checked(
                    json("{'properties': {'a': " + property + "}, '$defs': {" + chain + "'d60': {}}}"), true);
            assertThat(InputSchema.check(schema, json("{'a': '" + "a".repeat(60) + "'}"), true)
                            .orElseThrow()
                            .message())
                    .contains("too many steps");
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "{'$ref': 'classpath:a.json'}",
                "{'$schema': 'file:///none'}",
                "{'$ref': '#'}",
                "{'type': 'string'}",
                "{'pattern': '('}",
                "[]"
            })
    void aSchemaThatCannotBeUsedIsRefusedAtDeploy(String schema) {
        assertThatThrownBy(() -> InputSchema.checked(json(schema), true)).hasMessageContaining("schema");
    }

    @ParameterizedTest
    @ValueSource(strings = {"http://json-schema.org/draft-07/schema#", "https://json-schema.org/draft/2020-12/schema"})
    void theDialectsThatZodWritesWork(String dialect) {
        JsonNode schema = InputSchema.checked(
                json("{'$schema': '" + dialect + "', 'properties': {'a': {'pattern': '^(?!x)[a-z]$'}}}"), true);
        assertThat(Stream.of("y", "x", "y\\n")
                        .map(text -> InputSchema.check(schema, json("{'a': '" + text + "'}"), true)
                                .isEmpty()))
                .containsExactly(true, false, false);
    }

    @Test
    void nullablePropertiesThatAreLeftOutBecomeNull() {
        String nullable = "{'anyOf': [{'properties': {'b': {'anyOf': [{}, {'type': 'null'}]}}}, {'type': 'null'}]}";
        JsonNode input = json("{'list': [{}]}");
        InputSchema.fillNulls(
                json("{'properties': {'a': " + nullable + ", 'list': {'items': " + nullable + "}, 'c': {}}}"), input);
        assertThat(input).isEqualTo(json("{'a': null, 'list': [{'b': null}]}"));
    }

    @Property(seed = "1", tries = 1000)
    void meteringAPatternKeepsItsMeaning(@ForAll Random random) {
        List<String> parts = List.of(
                "a",
                "b+",
                "[ab]*",
                "[^\\]]",
                "(a|b)",
                "(?:ab)?",
                "(?!b)",
                "\\w{1,2}",
                "\\u0061",
                "\\(",
                "^",
                "|",
                ".*?");
        String pattern = random.ints(4, 0, parts.size()).mapToObj(parts::get).collect(Collectors.joining());
        String text =
                random.ints(3, 0, 3).mapToObj(i -> "ab(".substring(i, i + 1)).collect(Collectors.joining());
        assertThat(InputSchema.check(Json.object().put("pattern", pattern), TextNode.valueOf(text), true)
                        .isEmpty())
                .isEqualTo(Pattern.compile(pattern).matcher(text).find());
    }
}
