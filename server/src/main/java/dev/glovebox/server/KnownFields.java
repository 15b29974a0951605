package dev.glovebox.server;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The names that one route takes, as {@code api.json} describes them, for refusing near misses. Other unknown names pass,
 * since Vercel's clients gain new ones; but a misspelt {@code networkPolicy} that was ignored would open the network.
 */
final class KnownFields {
    private static final List<String> IN_EVERY_QUERY = List.of("teamId", "projectId", "project");

    private final JsonNode route;

    /** @param route its description, which is a missing node for one of the console's */
    KnownFields(JsonNode route) {
        this.route = route;
    }

    void checkQuery(Collection<String> given) {
        // Most requests have nothing else.
        if (given.stream()
                .allMatch(name ->
                        IN_EVERY_QUERY.contains(name) || route.path("query").has(name))) {
            return;
        }
        Spelling spelling = new Spelling(
                Stream.concat(route.path("query").propertyStream().map(Map.Entry::getKey), IN_EVERY_QUERY.stream())
                        .toList());
        for (String name : given) {
            spelling.meant(name).ifPresent(meant -> {
                throw Fields.misspelt(name, meant);
            });
        }
    }

    void checkBody(JsonNode body) {
        List<String> others = Stream.concat(
                        Stream.of("projectId"),
                        OpenApi.refused(route).valueStream().map(JsonNode::asText))
                .toList();
        choices(route.path("body")).forEach(type -> check(body, type, "", others));
    }

    private static void check(JsonNode value, JsonNode type, String path, List<String> others) {
        if (type.isArray() && value.isArray()) {
            for (int i = 0; i < value.size(); i++) {
                checkPart(value.get(i), type.get(0), path + "[" + i + "]");
            }
        } else if (type.isObject() && value.isObject()) {
            String prefix = path.isEmpty() ? "" : path + ".";
            if (type.has("*")) {
                value.forEachEntry((key, part) -> checkPart(part, type.get("*"), prefix + key));
                return;
            }
            Map<String, JsonNode> fields = fieldsOf(type);
            value.forEachEntry((key, part) -> {
                if (fields.containsKey(key)) {
                    checkPart(part, fields.get(key), prefix + key);
                }
            });
            List<String> unknown = value.propertyStream()
                    .map(Map.Entry::getKey)
                    .filter(key -> !fields.containsKey(key) && !others.contains(key) && !key.startsWith("__"))
                    .toList();
            if (!unknown.isEmpty()) {
                refuseNearMisses(unknown, fields, prefix, others);
            }
        }
    }

    private static void checkPart(JsonNode value, JsonNode type, String path) {
        if (value.isContainerNode()) {
            choices(type).forEach(choice -> check(value, choice, path, List.of()));
        }
    }

    private static void refuseNearMisses(
            List<String> unknown, Map<String, JsonNode> fields, String prefix, List<String> others) {
        Spelling spelling = new Spelling(
                Stream.concat(fields.keySet().stream(), others.stream()).toList());
        // Such as allowedDomains beside networkPolicy, and not in it.
        Map<String, String> misplaced = new LinkedHashMap<>();
        fields.forEach((name, type) -> choices(type)
                .flatMap(choice -> fieldsOf(choice).keySet().stream())
                .filter(inner -> !inner.equals("*"))
                .forEach(inner -> misplaced.putIfAbsent(inner, name + "." + inner)));
        for (String key : unknown) {
            Optional.ofNullable(misplaced.get(key))
                    .or(() -> spelling.meant(key))
                    .ifPresent(meant -> {
                        throw Fields.misspelt(prefix + key, prefix + meant);
                    });
        }
    }

    private static Map<String, JsonNode> fieldsOf(JsonNode type) {
        Map<String, JsonNode> fields = new LinkedHashMap<>();
        type.forEachEntry((key, part) -> fields.put(key.replace("?", ""), part));
        return fields;
    }

    /** The objects and lists that a type stands for. */
    private static Stream<JsonNode> choices(JsonNode type) {
        return type.isTextual()
                ? Stream.of(type.asText().split("\\|", -1)).map(OpenApi::named).filter(JsonNode::isContainerNode)
                : Stream.of(type);
    }
}
