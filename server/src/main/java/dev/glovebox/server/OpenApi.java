package dev.glovebox.server;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.glovebox.workers.Json;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Makes the OpenAPI document of the routes that were registered and their descriptions in {@code api.json}. There a type is the name of a scalar or a schema, a list of one type, an object whose optional keys end in a question mark ({@code *} for any key), or choices between bars, in which a quoted word is a constant. */
final class OpenApi {
    private static final Pattern PARAMETER = Pattern.compile("\\{(\\w+)}");

    private static final JsonNode SOURCE = read();

    private OpenApi() {}

    private static JsonNode read() {
        try (InputStream in = requireNonNull(OpenApi.class.getResourceAsStream("api.json"))) {
            return Json.MAPPER.readTree(in);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** A route's description, or else that of the one of which it is an alias. */
    static JsonNode description(Router.Route route) {
        JsonNode own = ownDescription(route);
        return own.isMissingNode()
                ? SOURCE.path("routes").required(route.method().name() + " " + route.describedAs())
                : own;
    }

    private static JsonNode ownDescription(Router.Route route) {
        return SOURCE.path("routes").path(route.method().name() + " " + route.path());
    }

    /** The schema of this name; a missing node for a scalar. */
    static JsonNode named(String type) {
        return SOURCE.path("schemas").path(type);
    }

    /** The fields that a route's handler refuses by name, which the document leaves out. */
    static JsonNode refused(JsonNode description) {
        return SOURCE.path("refusals").path(description.path("refuses").asText());
    }

    static JsonNode document(List<Router.Route> routes) {
        ObjectNode document = SOURCE.required("head").deepCopy();
        document.withObjectProperty("info").put("version", Mcp.VERSION);
        SOURCE.required("schemas")
                .forEachEntry((name, type) ->
                        document.withObject("/components/schemas").set(name, schema(type)));
        for (Router.Route route : routes) {
            String method = route.method().name();
            ObjectNode described = description(route).deepCopy();
            if (ownDescription(route).isMissingNode()
                    && route.path().startsWith(FirstVersionRoutes.ROOT)
                    && described.path("reply") instanceof ObjectNode reply) {
                FirstVersionRoutes.translate(reply);
            }
            document.withObjectProperty("paths")
                    .withObjectProperty(route.path())
                    .set(method.toLowerCase(Locale.ROOT), operation(route, described));
        }
        return document;
    }

    private static JsonNode operation(Router.Route route, JsonNode described) {
        ObjectNode operation =
                Wire.object().put("summary", described.required("summary").asText());
        if (route.scopes().isEmpty()) {
            operation.putArray("security");
        } else {
            route.scopes().stream()
                    .sorted()
                    .forEach(scope -> operation
                            .withArrayProperty("security")
                            .addObject()
                            .putArray("token")
                            .add(scope.label()));
        }
        ArrayNode parameters = operation.putArray("parameters");
        PARAMETER
                .matcher(route.path())
                .results()
                .forEach(found -> parameters
                        .addObject()
                        .put("name", found.group(1))
                        .put("in", "path")
                        .put("required", true)
                        .putObject("schema")
                        .put("type", "string"));
        described
                .path("query")
                .forEachEntry((name, type) -> parameters
                        .addObject()
                        .put("name", name)
                        .put("in", "query")
                        .set("schema", schema(type)));
        if (described.has("body") || described.has("takes")) {
            content(operation.putObject("requestBody"), described.path("body"), described.path("takes"));
        }
        ObjectNode responses = operation.putObject("responses");
        content(
                responses.putObject("2XX").put("description", "It was done."),
                described.path("reply"),
                described.path("gives"));
        content(
                responses.putObject("default").put("description", "It was refused, or failed."),
                TextNode.valueOf("Refusal"),
                MissingNode.getInstance());
        return operation;
    }

    private static void content(ObjectNode owner, JsonNode json, JsonNode otherTypes) {
        ObjectNode content = owner.putObject("content");
        if (!json.isMissingNode()) {
            content.putObject("application/json").set("schema", schema(json));
        }
        otherTypes.forEach(type -> content.putObject(type.asText()));
    }

    private static ObjectNode schema(JsonNode type) {
        ObjectNode schema = Wire.object();
        String name = type.asText();
        if (type.isArray()) {
            return schema.put("type", "array").set("items", schema(type.get(0)));
        }
        if (type.isObject()) {
            schema.put("type", "object");
            type.forEachEntry((key, part) -> {
                if (key.equals("*")) {
                    schema.set("additionalProperties", schema(part));
                } else {
                    schema.withObjectProperty("properties").set(key.replace("?", ""), schema(part));
                }
                if (!key.matches("\\*|.*\\?")) {
                    schema.withArrayProperty("required").add(key);
                }
            });
            return schema;
        }
        if (name.contains("|")) {
            Stream.of(name.split("\\|", -1))
                    .forEach(choice -> schema.withArrayProperty("anyOf").add(schema(TextNode.valueOf(choice))));
            return schema;
        }
        return name.equals("any")
                ? schema
                : name.startsWith("'")
                        ? schema.put("const", name.replace("'", ""))
                        : Character.isUpperCase(name.charAt(0))
                                ? schema.put("$ref", "#/components/schemas/" + name)
                                : schema.put("type", name);
    }
}
