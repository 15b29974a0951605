package dev.glovebox.cli;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Prints rows that have the same keys: in columns for people, or as a JSON array. */
final class Table {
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

    private static String cell(JsonNode value) {
        return value.isArray()
                ? value.valueStream().map(JsonNode::asText).collect(Collectors.joining(","))
                : value.asText("-");
    }
}
