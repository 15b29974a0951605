package dev.glovebox.workers;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.BooleanNode;
import com.fasterxml.jackson.databind.node.DoubleNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.LongNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.NullNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import java.net.URL;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The type of a synced property, and how the SDK's form of its value becomes a plain one. */
public enum ColumnType {
    TITLE,
    TEXT,
    URL,
    EMAIL,
    PHONE_NUMBER,
    SELECT,
    STATUS,
    NUMBER,
    CHECKBOX,
    MULTI_SELECT,
    FILE,
    DATE,
    PEOPLE,
    PLACE,
    RELATION;

    private static final JsonNodeFactory NODES = JsonNodeFactory.instance;
    private static final double LARGEST_EXACT = 0x1p53;
    private static final int MAX_OPTIONS = 1000;

    static ColumnType named(String label) {
        return Stream.of(values())
                .filter(type -> type.label().equals(label))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException(
                        "the type of property '" + Json.brief(label, 40) + "' is not supported"));
    }

    String label() {
        return name().toLowerCase(Locale.ROOT);
    }

    /** @throws IllegalArgumentException if it is not a value of this type */
    JsonNode plain(JsonNode given) {
        if (given.isNull()) {
            return given;
        }
        if (this == PLACE) {
            require(given.path("lat").isNumber() && given.path("lon").isNumber());
            return ((ObjectNode) given).retain("lat", "lon", "name", "address", "googlePlaceId");
        }
        require(given.isArray());
        JsonNode value = NODES.arrayNode()
                .addAll(given.valueStream().filter(token -> !isVacant(token)).toList());
        return switch (this) {
            case PEOPLE -> list(value.valueStream().map(person -> string(person.path("email"))));
            case RELATION -> list(value.valueStream().map(target -> string(target.path("value"))));
            case MULTI_SELECT -> options(text(value, false));
            case FILE ->
                NODES.arrayNode()
                        .addAll(value.valueStream()
                                .filter(token -> !mark(token, "a").isMissingNode()
                                        || !string(token.path(0)).equals(","))
                                .map(token -> NODES.objectNode()
                                        .put("name", string(token.path(0)))
                                        .put("url", string(mark(token, "a"))))
                                .toList());
            default -> value.isEmpty() ? NullNode.getInstance() : single(value);
        };
    }

    /** What the Builder makes of a field that the upstream left blank. */
    private boolean isVacant(JsonNode token) {
        JsonNode content = this == PEOPLE ? token.path("email") : token.path(0);
        return content.isNull() || ("".equals(content.textValue()) && this != TITLE && this != TEXT);
    }

    private static JsonNode options(String text) {
        String[] options = text.split(",", MAX_OPTIONS + 1);
        if (options.length > MAX_OPTIONS) {
            throw new IllegalArgumentException("it may have at most " + MAX_OPTIONS + " options");
        }
        return list(Stream.of(options).filter(option -> !option.isEmpty()));
    }

    private JsonNode single(JsonNode value) {
        String text = text(value, this == TEXT);
        return switch (this) {
            case NUMBER -> number(text);
            case CHECKBOX -> {
                require(text.equals("Yes") || text.equals("No"));
                yield BooleanNode.valueOf(text.equals("Yes"));
            }
            case DATE -> TextNode.valueOf(date(mark(value.get(0), "d")));
            case URL -> TextNode.valueOf(mark(value.get(0), "a").asText(text));
            default -> TextNode.valueOf(text);
        };
    }

    private JsonNode number(String text) {
        require(text.matches("-?\\d{1,400}(\\.\\d{1,400})?([eE][+-]?\\d{1,3})?")
                && Double.isFinite(Double.parseDouble(text)));
        double number = Double.parseDouble(text);
        return number == Math.rint(number) && Math.abs(number) <= LARGEST_EXACT
                ? LongNode.valueOf((long) number)
                : DoubleNode.valueOf(number);
    }

    /** As in ISO 8601, with a range's ends joined by a slash and any time zone in brackets. */
    private String date(JsonNode date) {
        String plain = Stream.of("start", "end")
                        .filter(end -> end.equals("start") || date.has("end_date"))
                        .map(end -> string(date.path(end + "_date"))
                                + (date.has(end + "_time") ? "T" + string(date.path(end + "_time")) : ""))
                        .collect(Collectors.joining("/"))
                + (date.has("time_zone") ? "[" + string(date.path("time_zone")) + "]" : "");
        require(plain.matches("(/?\\d{4}-\\d\\d-\\d\\d(T\\d\\d:\\d\\d)?){1,2}(\\[[\\w/+:-]{1,64}])?"));
        return plain;
    }

    private String text(JsonNode tokens, boolean withLinks) {
        return tokens.valueStream()
                .map(token -> {
                    String text = string(token.path(0));
                    JsonNode link = mark(token, "a");
                    JsonNode date = mark(token, "d");
                    return date.isObject()
                            ? date(date)
                            : withLinks && link.isTextual() && !link.textValue().equals(text)
                                    ? "[" + text + "](" + link.textValue() + ")"
                                    : text;
                })
                .collect(Collectors.joining());
    }

    private static JsonNode mark(JsonNode token, String kind) {
        return token.path(1)
                .valueStream()
                .filter(mark -> mark.path(0).asText().equals(kind))
                .findFirst()
                .orElse(MissingNode.getInstance())
                .path(1);
    }

    private static JsonNode list(Stream<String> items) {
        return NODES.arrayNode().addAll(items.map(TextNode::valueOf).toList());
    }

    private String string(JsonNode node) {
        require(node.isTextual());
        return node.textValue();
    }

    private void require(boolean condition) {
        if (!condition) {
            throw new IllegalArgumentException("it is not a " + label() + " value as the SDK's Builder makes them");
        }
    }
}
