package dev.glovebox.server;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonLocation;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.ErrorCode;
import java.io.IOException;
import java.io.InputStream;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A JSON object from a request. A field of the wrong type is refused by name; null counts as absent. */
final class Fields {
    static final int MAX_BODY_BYTES = 2 * 1024 * 1024;
    static final int MAX_TOKENS = 20_000;

    private static final int MAX_DEPTH = 32;

    static final JsonMapper JSON = JsonMapper.builder(JsonFactory.builder()
                    .streamReadConstraints(StreamReadConstraints.builder()
                            .maxNestingDepth(MAX_DEPTH)
                            .maxTokenCount(MAX_TOKENS)
                            .build())
                    .build())
            .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
            .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
            .build();

    private final JsonNode object;
    private final String prefix;

    private Fields(JsonNode object, String prefix) {
        this.object = object;
        this.prefix = prefix;
    }

    /** An empty body is an empty object. */
    static Fields parse(InputStream body) {
        JsonNode root;
        try {
            byte[] bytes = body.readNBytes(MAX_BODY_BYTES + 1);
            if (bytes.length > MAX_BODY_BYTES) {
                throw new ApiException(
                        ErrorCode.TOO_LARGE, "a JSON body may have at most " + MAX_BODY_BYTES + " bytes");
            }
            root = JSON.readTree(bytes);
        } catch (IOException e) {
            // The token that it did not recognize may be a secret with no quotes.
            String reason = e instanceof JsonProcessingException invalid
                    ? invalid.getOriginalMessage().replaceFirst("token '.*': was", "token: was")
                            + at(invalid.getLocation())
                    : e.getMessage();
            throw new ApiException(ErrorCode.BAD_REQUEST, "the body is not valid JSON: " + reason, e);
        }
        if (!root.isObject() && !root.isMissingNode()) {
            throw ApiException.badRequest("the body must be a JSON object");
        }
        return new Fields(root, "");
    }

    Optional<String> text(String name) {
        return field(name, JsonNode::isTextual, "a string").map(JsonNode::textValue);
    }

    String requiredText(String name) {
        return text(name).orElseThrow(() -> missing(name));
    }

    Optional<Boolean> flag(String name) {
        return field(name, JsonNode::isBoolean, "true or false").map(JsonNode::booleanValue);
    }

    Optional<Long> count(String name) {
        return field(
                        name,
                        node -> node.canConvertToExactIntegral() && node.canConvertToLong() && node.longValue() >= 0,
                        "a whole number, not negative")
                .map(JsonNode::longValue);
    }

    /** A count beyond an int comes back as the largest int, for the caller's own limit to refuse. */
    Optional<Integer> smallCount(String name) {
        return count(name).map(count -> Math.clamp(count, 0, Integer.MAX_VALUE));
    }

    Optional<Fields> object(String name) {
        return field(name, JsonNode::isObject, "an object").map(node -> new Fields(node, prefix + name + "."));
    }

    Optional<JsonNode> json(String name) {
        return field(name, _ -> true, "");
    }

    List<String> texts(String name) {
        return field(
                        name,
                        node -> node.isArray() && node.valueStream().allMatch(JsonNode::isTextual),
                        "a list of strings")
                .map(node -> node.valueStream().map(JsonNode::textValue).toList())
                .orElse(List.of());
    }

    Optional<Map<String, String>> textMap(String name) {
        return field(
                        name,
                        node -> node.isObject() && node.valueStream().allMatch(JsonNode::isTextual),
                        "an object whose values are strings")
                .map(node -> {
                    Map<String, String> map = new LinkedHashMap<>();
                    node.forEachEntry((key, value) -> map.put(key, value.textValue()));
                    return map;
                });
    }

    boolean isObject(String name) {
        return object.path(name).isObject();
    }

    List<String> keys() {
        return object.propertyStream().map(Map.Entry::getKey).toList();
    }

    List<Fields> objects(String name, int most) {
        JsonNode list = field(
                        name,
                        node -> node.isArray()
                                && node.size() <= most
                                && node.valueStream().allMatch(JsonNode::isObject),
                        "a list of at most " + most + " objects")
                .orElse(MissingNode.getInstance());
        return IntStream.range(0, list.size())
                .mapToObj(i -> new Fields(list.get(i), prefix + name + "[" + i + "]."))
                .toList();
    }

    Optional<List<Integer>> numbers(String name) {
        return field(
                        name,
                        node -> node.isArray()
                                && node.valueStream()
                                        .allMatch(item -> item.canConvertToExactIntegral() && item.canConvertToInt()),
                        "a list of whole numbers")
                .map(node -> node.valueStream().map(JsonNode::intValue).toList());
    }

    /** Refuses any other key, but for the clients' own, which start with two underscores. */
    Fields allowOnly(List<String> known) {
        keys().stream()
                .filter(key -> !known.contains(key) && !key.startsWith("__"))
                .findFirst()
                .ifPresent(key -> {
                    refuseNearMisses(known);
                    throw unsupported(key, "the keys here are " + String.join(", ", known));
                });
        return this;
    }

    /** Refuses a key that looks like a slip for one of these. */
    Fields refuseNearMisses(List<String> known) {
        Spelling spelling = new Spelling(known);
        keys().stream()
                .filter(key -> !key.startsWith("__"))
                .forEach(key -> spelling.meant(key).ifPresent(meant -> {
                    throw misspelt(prefix + key, prefix + meant);
                }));
        return this;
    }

    Fields refuseNearMisses(KnownFields known) {
        known.checkBody(object);
        return this;
    }

    static ApiException misspelt(String given, String meant) {
        return new ApiException(ErrorCode.UNSUPPORTED, given + " is not supported: did you mean " + meant + "?");
    }

    /** The one of these keys that is present. */
    String oneOf(String... names) {
        List<String> present = Stream.of(names).filter(object::hasNonNull).toList();
        if (present.size() != 1) {
            throw invalid("", "it needs exactly one of " + String.join(", ", names));
        }
        return present.getFirst();
    }

    /** Turns a constructor's refusal into one that names the field, or this object if the name is empty. */
    <T> T checked(String name, Supplier<T> making) {
        try {
            return making.get();
        } catch (IllegalArgumentException e) {
            throw invalid(name, String.valueOf(e.getMessage()));
        }
    }

    ApiException invalid(String name, String reason) {
        String path = (prefix + name).replaceFirst("\\.$", "");
        return ApiException.badRequest(path.isEmpty() ? reason : path + ": " + reason);
    }

    /** Whether the field asks for something: clients send empty lists and objects for features that are not in use. */
    boolean asksFor(String name) {
        JsonNode node = object.path(name);
        return !node.isMissingNode() && !node.isNull() && !(node.isContainerNode() && node.isEmpty());
    }

    void refuse(String name, String reason) {
        if (asksFor(name)) {
            throw unsupported(name, reason);
        }
    }

    ApiException unsupported(String name, String reason) {
        return new ApiException(ErrorCode.UNSUPPORTED, prefix + name + " is not supported: " + reason);
    }

    ApiException missing(String name) {
        return ApiException.badRequest(prefix + name + " is required");
    }

    private static String at(@Nullable JsonLocation place) {
        return place == null || place.getLineNr() < 1 ? "" : " (line " + place.getLineNr() + ")";
    }

    private Optional<JsonNode> field(String name, Predicate<JsonNode> valid, String expected) {
        JsonNode node = object.path(name);
        if (node.isMissingNode() || node.isNull()) {
            return Optional.empty();
        }
        if (!valid.test(node)) {
            throw ApiException.badRequest(prefix + name + " must be " + expected);
        }
        return Optional.of(node);
    }
}
