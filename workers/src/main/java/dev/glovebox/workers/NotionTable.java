package dev.glovebox.workers;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.DecimalNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.glovebox.store.RowTable;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A Notion database, with a property for each column of a built-in table. */
final class NotionTable {
    private record Property(String name, String type) {}

    private final NotionApi api;
    private final Manifest.Table table;
    private final String sourceId;
    private final Map<String, Property> byColumn = new HashMap<>();

    /** Adds the properties that it lacks. Its title stands for the table's, whatever its name. */
    NotionTable(NotionApi api, String databaseId, Manifest.Table table) throws NotionApi.Refused, InterruptedException {
        this.api = api;
        this.table = table;
        JsonNode sources = api.send("GET", "databases/" + databaseId, null).path("data_sources");
        if (sources.size() != 1) {
            throw unfit("it must have exactly one data source");
        }
        this.sourceId = NotionApi.id(sources.path(0));
        JsonNode theirs = api.send("GET", "data_sources/" + sourceId, null).path("properties");
        String title = theirs.propertyStream()
                .filter(property -> property.getValue().path("type").asText().equals("title"))
                .map(Map.Entry::getKey)
                .findFirst()
                .orElse("");
        ObjectNode missing = Json.object();
        for (Manifest.Column column : table.columns()) {
            String name = column.type() == ColumnType.TITLE ? title : column.name();
            String type = theirs.path(name).path("type").asText(NotionValues.typeFor(column.type()));
            if (!NotionValues.fits(column.type(), type)) {
                throw unfit("its property '%s' is a %s, and the worker's is a %s"
                        .formatted(name, type, column.type().label()));
            }
            if (!theirs.has(name)) {
                missing.putObject(name).putObject(type);
            }
            byColumn.put(column.name(), new Property(name, type));
        }
        if (!primaryKey().type().matches("title|rich_text|number|url|email|phone_number")) {
            throw unfit("the primary key must be a title, text, number, URL, email or phone number");
        }
        if (!missing.isEmpty()) {
            api.send("PATCH", "data_sources/" + sourceId, Json.object().set("properties", missing));
        }
    }

    /** The page whose primary key property has the row's key. */
    Optional<String> find(String key) throws NotionApi.Refused, InterruptedException {
        ObjectNode query = Json.object().put("page_size", 1);
        query.putObject("filter")
                .put("property", primaryKey().name())
                .putObject(primaryKey().type())
                .set("equals", keyValue(key));
        JsonNode found =
                api.send("POST", "data_sources/" + sourceId + "/query", query).path("results");
        return found.isEmpty() ? Optional.empty() : Optional.of(NotionApi.id(found.path(0)));
    }

    /** Returns the page's id. */
    String create(RowTable.Row row) throws NotionApi.Refused, InterruptedException {
        JsonNode document = document(row);
        ObjectNode page = page(row.key(), document);
        page.putObject("parent").put("type", "data_source_id").put("data_source_id", sourceId);
        if (document.has("content")) {
            page.set("markdown", document.get("content"));
        }
        return NotionApi.id(api.send("POST", "pages", page));
    }

    void update(String pageId, RowTable.Row row) throws NotionApi.Refused, InterruptedException {
        JsonNode document = document(row);
        api.send("PATCH", "pages/" + pageId, page(row.key(), document).put("in_trash", false));
        if (document.has("content")) {
            api.send(
                    "PATCH",
                    "pages/" + pageId + "/markdown",
                    Json.object()
                            .put("type", "replace_content")
                            .set("replace_content", Json.object().set("new_str", document.get("content"))));
        }
    }

    void trash(String pageId) throws NotionApi.Refused, InterruptedException {
        api.send("PATCH", "pages/" + pageId, Json.object().put("in_trash", true));
    }

    private ObjectNode page(String key, JsonNode document) throws NotionApi.Refused {
        ObjectNode page = Json.object();
        ObjectNode properties = page.putObject("properties");
        String part = "";
        try {
            for (Map.Entry<String, Property> column : byColumn.entrySet()) {
                part = column.getKey();
                JsonNode value = part.equals(table.primaryKey())
                        ? keyValue(key)
                        : document.path("properties").path(part);
                if (!value.isMissingNode()) {
                    properties.set(
                            column.getValue().name(),
                            NotionValues.of(column.getValue().type(), value));
                }
            }
            for (String name : List.of("icon", "cover")) {
                part = name;
                NotionValues.picture(document.path(name)).ifPresent(picture -> page.set(name, picture));
            }
        } catch (IllegalArgumentException e) {
            throw new NotionApi.Refused(400, Duration.ZERO, "'" + part + "': " + e.getMessage());
        }
        return page;
    }

    private JsonNode keyValue(String key) {
        return primaryKey().type().equals("number") && key.matches("-?\\d{1,15}(\\.\\d{1,15})?")
                ? DecimalNode.valueOf(new BigDecimal(key))
                : TextNode.valueOf(key);
    }

    private Property primaryKey() {
        return requireNonNull(byColumn.get(table.primaryKey()));
    }

    private static JsonNode document(RowTable.Row row) {
        return Json.tree("the row", row.document(), RowTable.MAX_ROW_CHARACTERS);
    }

    private static NotionApi.Refused unfit(String reason) {
        return new NotionApi.Refused(409, Duration.ZERO, "cannot mirror to this database: " + reason);
    }
}
