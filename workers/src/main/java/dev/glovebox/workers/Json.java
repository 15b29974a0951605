package dev.glovebox.workers;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParseException;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.databind.DeserializationContext;
import com.fasterxml.jackson.databind.JsonDeserializer;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.cfg.EnumFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.module.SimpleModule;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.ser.std.ToStringSerializer;
import java.io.IOException;
import java.time.Instant;

/** JSON that comes from workers, and that goes to their callers. */
public final class Json {
    static final int MAX_DEPTH = 200;

    /** Times are in ISO 8601, and enums in lower case. */
    public static final JsonMapper MAPPER = JsonMapper.builder(JsonFactory.builder()
                    .streamReadConstraints(StreamReadConstraints.builder()
                            .maxNestingDepth(MAX_DEPTH)
                            .build())
                    // A worker's keys must not fill a table that outlives its run.
                    .disable(JsonFactory.Feature.CANONICALIZE_FIELD_NAMES)
                    .build())
            .addModule(times())
            .enable(EnumFeature.WRITE_ENUMS_TO_LOWERCASE)
            .build();

    private Json() {}

    public static ObjectNode object() {
        return MAPPER.createObjectNode();
    }

    /** A tree takes many times the room of its text, so its size is counted first. */
    static JsonNode tree(String what, String text, int maxTokens) {
        try {
            if (tokens(text) > maxTokens) {
                throw new IllegalArgumentException("%s has more than %d JSON tokens".formatted(what, maxTokens));
            }
            return MAPPER.readTree(text);
        } catch (IOException e) {
            throw new IllegalArgumentException(what + " is not JSON, or is nested more than " + MAX_DEPTH + " deep", e);
        }
    }

    /** Fails unless the text is exactly one value. */
    static long tokens(String text) throws IOException {
        try (JsonParser parser = MAPPER.createParser(text)) {
            long count = 0;
            do {
                if (parser.nextToken() == null) {
                    throw new JsonParseException(parser, "it is empty");
                }
                count++;
            } while (!parser.getParsingContext().inRoot());
            if (parser.nextToken() != null) {
                throw new JsonParseException(parser, "it goes on after its value");
            }
            return count;
        }
    }

    /** For a message. */
    public static String brief(String text, int characters) {
        return text.length() <= characters
                ? text
                : text.substring(0, characters - (Character.isHighSurrogate(text.charAt(characters - 1)) ? 1 : 0))
                        + "…";
    }

    static SimpleModule times() {
        return new SimpleModule()
                .addSerializer(Instant.class, ToStringSerializer.instance)
                .addDeserializer(Instant.class, new JsonDeserializer<>() {
                    @Override
                    public Instant deserialize(JsonParser parser, DeserializationContext context) throws IOException {
                        return Instant.parse(parser.getText());
                    }
                });
    }
}
