package dev.glovebox.workers;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.util.RawValue;
import dev.glovebox.store.RowTable;
import java.io.IOException;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What one run of a sync returned, checked. The SDK checks none of it.
 *
 * @param state JSON; null for none
 * @param pacers when each last let a request through
 */
record SyncPage(
        List<RowTable.Change> changes,
        boolean hasMore,
        @Nullable String state,
        Map<String, Long> pacers) {
    static final int MAX_STATE_TOKENS = 100_000;

    private static final int MAX_CHANGES = 50_000;
    private static final int MAX_CHANGE_TOKENS = 50_000;
    private static final int MAX_CHANGE_CHARACTERS = 2 * RowTable.MAX_ROW_CHARACTERS;
    private static final int MAX_STATE_CHARACTERS = 256 * 1024;
    private static final int MAX_KEY_CHARACTERS = 2000;

    /**
     * It makes a tree of only one change at a time.
     *
     * @throws IllegalArgumentException with a message for the worker's author
     */
    static SyncPage read(String json, Manifest manifest, Capability.Sync sync) {
        List<RowTable.Change> changes = null;
        Boolean hasMore = null;
        String state = null;
        Map<String, Long> pacers = new HashMap<>();
        try (JsonParser parser = Json.MAPPER.createParser(json)) {
            require(parser.nextToken() == JsonToken.START_OBJECT, "a sync must return an object");
            for (String field; (field = parser.nextFieldName()) != null; ) {
                JsonToken first = parser.nextToken();
                if (field.equals("changes") && first == JsonToken.START_ARRAY) {
                    changes = new ArrayList<>();
                    while (parser.nextToken() != JsonToken.END_ARRAY) {
                        require(changes.size() < MAX_CHANGES, "a page may have at most " + MAX_CHANGES + " changes");
                        changes.add(change(next(parser, json), changes.size(), manifest, sync));
                    }
                } else if (field.equals("hasMore") && first.isBoolean()) {
                    hasMore = parser.getBooleanValue();
                } else if (field.equals("nextUserContext")) {
                    state = next(parser, json);
                    require(
                            state.length() <= MAX_STATE_CHARACTERS,
                            "nextState may have at most " + MAX_STATE_CHARACTERS + " characters as JSON");
                    Json.tree("nextState", state, MAX_STATE_TOKENS);
                } else if (field.equals("nextPacerStates")) {
                    JsonNode states = Json.tree(field, next(parser, json), MAX_CHANGE_TOKENS);
                    manifest.pacers()
                            .forEach(pacer -> pacers.put(
                                    pacer.key(),
                                    states.path(pacer.key())
                                            .path("lastScheduledAtMs")
                                            .asLong()));
                } else {
                    parser.skipChildren();
                }
            }
        } catch (IOException e) {
            throw new IllegalArgumentException("the page is not JSON", e);
        }
        // Taking a missing one for false would end the cycle, and delete the rows that were still to come.
        require(
                changes != null && hasMore != null,
                "a sync must return changes as a list and hasMore as true or false");
        require(
                !requireNonNull(hasMore) || !requireNonNullElse(state, "null").equals("null"),
                "hasMore needs a nextState, or the same page would be asked for again");
        return new SyncPage(requireNonNull(changes), requireNonNull(hasMore), state, pacers);
    }

    long deletes() {
        return changes.stream().filter(change -> change.document() == null).count();
    }

    /** For a preview. */
    String json() {
        ObjectNode json = Json.object();
        ArrayNode list = json.putArray("changes");
        for (RowTable.Change change : changes) {
            ObjectNode entry = Json.object()
                    .put("type", change.document() == null ? "delete" : "upsert")
                    .put("database", change.database())
                    .put("key", change.key());
            list.addRawValue(
                    new RawValue(change.document() == null ? entry.toString() : Tables.join(entry, change.document())));
        }
        return json.put("hasMore", hasMore)
                .putRawValue("nextState", new RawValue(requireNonNullElse(state, "null")))
                .toString();
    }

    /** The text of the value at which the parser stands. */
    private static String next(JsonParser parser, String json) throws IOException {
        int start = (int) parser.currentTokenLocation().getCharOffset();
        parser.skipChildren().finishToken();
        return json.substring(start, (int) parser.currentLocation().getCharOffset())
                .strip();
    }

    private static RowTable.Change change(String json, int index, Manifest manifest, Capability.Sync sync) {
        String where = "changes[" + index + "]";
        require(
                json.length() <= MAX_CHANGE_CHARACTERS,
                where + " may have at most " + MAX_CHANGE_CHARACTERS + " characters");
        JsonNode change = Json.tree(where, json, MAX_CHANGE_TOKENS);
        String key = change.path("key").textValue();
        require(
                key != null
                        && !key.isEmpty()
                        && key.length() <= MAX_KEY_CHARACTERS
                        && key.indexOf(0) < 0
                        && UTF_8.newEncoder().canEncode(key),
                where + ".key must be a string of 1 to " + MAX_KEY_CHARACTERS + " whole characters");
        try {
            String target = change.path("targetDatabaseKey").asText(sync.database());
            Manifest.Table table = manifest.database(target)
                    .orElseThrow(() -> new IllegalArgumentException(
                            "the database '" + Json.brief(target, 200) + "' is not declared"));
            return switch (change.path("type").asText()) {
                case "delete" -> new RowTable.Change(table.key(), key, null, null);
                case "upsert" ->
                    new RowTable.Change(
                            table.key(),
                            key,
                            document(change, table),
                            time(change.path("upstreamUpdatedAt").asText("")));
                default -> throw new IllegalArgumentException("its type must be upsert or delete");
            };
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(
                    "%s, with the key '%s': %s".formatted(where, Json.brief(key, 100), e.getMessage()), e);
        }
    }

    private static String document(JsonNode change, Manifest.Table table) {
        require(change.path("properties").isObject(), "its properties must be an object");
        ObjectNode document = Json.object();
        ObjectNode properties = document.putObject("properties");
        change.path("properties").forEachEntry((name, value) -> {
            try {
                properties.set(
                        name,
                        table.columns().stream()
                                .filter(column -> column.name().equals(name))
                                .findFirst()
                                .orElseThrow(() -> new IllegalArgumentException(
                                        "it is not in the schema of '" + table.key() + "'"))
                                .type()
                                .plain(value));
            } catch (IllegalArgumentException e) {
                throw new IllegalArgumentException("property '" + Json.brief(name, 200) + "': " + e.getMessage(), e);
            }
        });
        for (String part : List.of("icon", "cover")) {
            if (change.has(part)) {
                document.set(part, change.get(part));
            }
        }
        if (change.hasNonNull("pageContentMarkdown")) {
            require(change.path("pageContentMarkdown").isTextual(), "its pageContentMarkdown must be a string");
            document.set("content", change.get("pageContentMarkdown"));
        }
        return document.toString();
    }

    /** One with no offset is taken for UTC. */
    private static @Nullable Instant time(String text) {
        try {
            return text.isEmpty()
                    ? null
                    : Instant.ofEpochMilli(OffsetDateTime.parse((text.contains("T") ? text : text + "T00:00")
                                    .replaceFirst("(T[\\d:.]+)$", "$1Z")
                                    .replaceFirst("([+-]\\d\\d)(\\d\\d)$", "$1:$2"))
                            .toInstant()
                            .toEpochMilli());
        } catch (DateTimeException | ArithmeticException e) {
            throw new IllegalArgumentException("its upstreamUpdatedAt must be a time in ISO 8601", e);
        }
    }

    private static void require(boolean condition, String message) {
        if (!condition) {
            throw new IllegalArgumentException(message);
        }
    }
}
