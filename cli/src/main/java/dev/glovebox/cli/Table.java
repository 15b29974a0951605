package dev.glovebox.cli;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Prints rows that have the same keys: in columns for people, or as a JSON array. */
final class Table {
    private static final Pattern UNPRINTABLE = Pattern.compile("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}]");
    private static final int MAX_CELL_CHARACTERS = 400;

    private Table() {}

    static void print(List<ObjectNode> rows, boolean json, String whenEmpty) {
        if (json) {
            System.out.println(JsonNodeFactory.instance.arrayNode().addAll(rows));
            return;
        }
        if (rows.isEmpty()) {
            Glovebox.say(whenEmpty);
            return;
        }
        List<List<String>> lines = new ArrayList<>();
        lines.add(rows.getFirst()
                .propertyStream()
                .map(property -> property.getKey().toUpperCase(Locale.ROOT))
                .toList());
        rows.forEach(row -> lines.add(row.valueStream().map(Table::cell).toList()));
        String format = IntStream.range(0, lines.getFirst().size())
                .mapToObj(column -> "%-"
                        + lines.stream()
                                .mapToInt(line -> line.get(column).length())
                                .max()
                                .orElseThrow() + "s")
                .collect(Collectors.joining("  "));
        lines.forEach(
                line -> System.out.println(format.formatted(line.toArray()).stripTrailing()));
    }

    /** What a guest wrote must not forge a line, or command the terminal. */
    static String printable(String text) {
        return UNPRINTABLE
                .matcher(text)
                .replaceAll(found -> found.group().equals("\n")
                        ? "\\\\n"
                        : "\\\\u%04x".formatted(found.group().codePointAt(0)));
    }

    /** One record, as in RFC 4180. Text that a spreadsheet would run gets an apostrophe before it. */
    static String csv(Stream<JsonNode> values) {
        return values.map(value -> {
                    String text = value.isArray() && value.valueStream().allMatch(JsonNode::isTextual)
                            ? value.valueStream().map(JsonNode::asText).collect(Collectors.joining(","))
                            : value.isContainerNode() ? value.toString() : value.asText("");
                    String inert = !value.isNumber() && text.matches("(?s)(\\s*[=+@-]|[\t\r]).*") ? "'" + text : text;
                    return inert.matches("[^\",;\r\n\t]*") ? inert : '"' + inert.replace("\"", "\"\"") + '"';
                })
                .collect(Collectors.joining(",", "", "\r\n"));
    }

    /** How long ago or ahead a time in milliseconds is; empty if there is none. */
    static String time(JsonNode millis) {
        long seconds = (millis.asLong() - System.currentTimeMillis()) / 1000;
        long span = Math.abs(seconds);
        String words = span < 120
                ? span + "s"
                : span < 7200 ? span / 60 + "m" : span < 172_800 ? span / 3600 + "h" : span / 86_400 + "d";
        return !millis.isNumber() ? "" : seconds > 0 ? "in " + words : words + " ago";
    }

    private static String cell(JsonNode value) {
        String text = value.isArray()
                ? value.valueStream().map(Table::cell).collect(Collectors.joining(","))
                : value.isObject() ? value.toString() : value.asText("");
        return text.isEmpty()
                ? "-"
                : printable(text.length() > MAX_CELL_CHARACTERS ? text.substring(0, MAX_CELL_CHARACTERS) + "…" : text);
    }
}
