package dev.glovebox.workers;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Plain values as Notion's public API takes them. Nothing is cut to fit its limits: a value beyond one is refused. */
final class NotionValues {
    private static final int MAX_TEXT = 2000;
    private static final int MAX_CONTACT = 200;
    private static final int MAX_ITEMS = 100;

    private NotionValues() {}

    /** The type of the property that is made for a column. People and relations need ids that a sync does not have. */
    static String typeFor(ColumnType type) {
        return switch (type) {
            case TEXT, PEOPLE, PLACE, RELATION -> "rich_text";
            case STATUS -> "select";
            case FILE -> "files";
            default -> type.label();
        };
    }

    static boolean fits(ColumnType ours, String theirs) {
        return theirs.equals(typeFor(ours))
                || theirs.equals("rich_text")
                || (theirs.equals("status") && typeFor(ours).equals("select"));
    }

    /** @throws IllegalArgumentException if it is beyond a limit */
    static JsonNode of(String type, JsonNode plain) {
        ObjectNode value = Json.object();
        String text = plain.isArray()
                ? plain.valueStream()
                        .map(item -> item.isTextual() ? item.textValue() : item.toString())
                        .collect(Collectors.joining(", "))
                : plain.isObject() ? plain.toString() : plain.asText("");
        switch (type) {
            case "title", "rich_text" -> richText(value.putArray(type), text);
            case "checkbox" -> value.put(type, plain.booleanValue());
            case "multi_select" ->
                value.putArray(type)
                        .addAll(plain.valueStream()
                                .map(option -> Json.object().put("name", option.asText()))
                                .toList());
            case "files" ->
                value.putArray(type)
                        .addAll(plain.valueStream().map(NotionValues::file).toList());
            case String _ when text.isEmpty() -> value.putNull(type);
            case "number" -> value.set(type, plain);
            case "select", "status" -> value.putObject(type).put("name", text);
            case "date" -> date(value.putObject(type), text);
            default -> value.put(type, within(text, type.equals("url") ? MAX_TEXT : MAX_CONTACT));
        }
        if (value.path(type).size() > MAX_ITEMS) {
            throw new IllegalArgumentException("it has more than Notion's limit of " + MAX_ITEMS + " items, or "
                    + MAX_ITEMS * MAX_TEXT + " characters");
        }
        return value;
    }

    /** Empty for an icon of Notion's own set. */
    static Optional<JsonNode> picture(JsonNode given) {
        return switch (given.path("type").asText()) {
            case "emoji" ->
                Optional.of(Json.object()
                        .put("type", "emoji")
                        .put("emoji", given.path("value").asText()));
            case "image" -> Optional.of(external(given));
            default -> Optional.empty();
        };
    }

    private static ObjectNode file(JsonNode file) {
        return external(file).put("name", Json.brief(file.path("name").asText(), 99));
    }

    private static ObjectNode external(JsonNode given) {
        return Json.object()
                .put("type", "external")
                .set(
                        "external",
                        Json.object().put("url", within(given.path("url").asText(), MAX_TEXT)));
    }

    private static void richText(ArrayNode parts, String text) {
        Matcher link = Pattern.compile("\\[([^]]{1,2000})]\\((https?://\\S{1,1990})\\)")
                .matcher(text);
        if (link.matches()) {
            parts.addObject()
                    .putObject("text")
                    .put("content", link.group(1))
                    .putObject("link")
                    .put("url", link.group(2));
            return;
        }
        for (int start = 0; start < text.length(); ) {
            int end = Math.min(text.length(), start + MAX_TEXT);
            end -= end < text.length() && Character.isHighSurrogate(text.charAt(end - 1)) ? 1 : 0;
            parts.addObject().putObject("text").put("content", text.substring(start, end));
            start = end;
        }
    }

    private static void date(ObjectNode date, String plain) {
        String[] parts = plain.split("[\\[\\]]", -1);
        String[] ends = parts[0].split("/", -1);
        date.put("start", ends[0])
                .put("end", ends.length > 1 ? ends[1] : null)
                .put("time_zone", parts.length > 1 ? parts[1] : null);
    }

    private static String within(String text, int characters) {
        if (text.length() > characters) {
            throw new IllegalArgumentException("it has more than Notion's limit of " + characters + " characters");
        }
        return text;
    }
}
