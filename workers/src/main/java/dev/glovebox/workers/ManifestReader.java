package dev.glovebox.workers;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.NullNode;
import dev.glovebox.gateway.policy.Header;
import dev.glovebox.store.Secret;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;

/** Checks the manifest that a worker printed. The worker is hostile, so nothing that its SDK checks is taken on trust. */
final class ManifestReader {
    static final int MAX_BYTES = 2 * 1024 * 1024;

    private static final int MAX_TOKENS = 100_000;
    private static final int MAX_CAPABILITIES = 500;
    private static final int MAX_DECLARATIONS = 100;
    private static final int MAX_COLUMNS = 200;
    private static final int MAX_DOMAINS = 20;
    private static final int MAX_NAME = 200;
    private static final int MAX_TEXT = 16 * 1024;
    private static final Duration LONGEST_INTERVAL = Duration.ofDays(7);

    private ManifestReader() {}

    /** @throws IllegalArgumentException with a message for the worker's author */
    static Manifest read(String json) {
        JsonNode root = Json.tree("the manifest", json, MAX_TOKENS);
        require(root.path("xldbs").isEmpty(), "xldb tables are not supported");
        boolean plain = root.path("plain").asBoolean();
        List<Manifest.Table> tables = each(root, "databases", MAX_DECLARATIONS, ManifestReader::table);
        List<Capability> capabilities =
                each(root, "capabilities", MAX_CAPABILITIES, (key, entry) -> capability(key, entry, tables, plain));
        require(
                !capabilities.isEmpty(),
                "it declares nothing: default-export a Worker, or export each tool as { description, inputSchema, execute }");
        return new Manifest(
                Manifest.FORMAT,
                plain,
                capabilities.stream()
                        .sorted(Comparator.comparing(Capability::slug))
                        .toList(),
                tables,
                each(
                        root,
                        "pacers",
                        MAX_DECLARATIONS,
                        (key, entry) -> new Manifest.Pacer(
                                key,
                                count(entry.path("config"), "allowedRequests"),
                                count(entry.path("config"), "intervalMs"))),
                each(root, "credentials", MAX_DECLARATIONS, ManifestReader::credential).stream()
                        .flatMap(List::stream)
                        .toList());
    }

    private static Capability capability(String key, JsonNode entry, List<Manifest.Table> tables, boolean plain) {
        JsonNode config = entry.path("config");
        String tag = text(entry, entry.has("_tag") ? "_tag" : "type");
        return switch (tag) {
            case "tool" ->
                new Capability.Tool(
                        key,
                        text(config, "title"),
                        text(config, "description"),
                        InputSchema.checked(config.path("schema"), plain),
                        config.path("outputSchema").isObject() ? config.get("outputSchema") : NullNode.getInstance(),
                        config.at("/hints/readOnlyHint").booleanValue());
            case "sync" -> sync(key, config, tables);
            case "automation" -> new Capability.Automation(key, text(config, "description"));
            case "webhook" ->
                new Capability.Webhook(
                        key,
                        text(config, "description"),
                        config.path("hasVerify").booleanValue());
            case "oauth" ->
                new Capability.OAuth(
                        key,
                        name(config, "name"),
                        text(config, "type").equals("notion_managed") ? null : client(config));
            case "custom_block" -> new Capability.Block(key);
            default -> throw new IllegalArgumentException("the kind '" + Json.brief(tag, 40) + "' is not supported");
        };
    }

    private static Capability sync(String key, JsonNode config, List<Manifest.Table> tables) {
        String database = name(config, "databaseKey");
        require(
                tables.stream().anyMatch(table -> table.key().equals(database)),
                "its database '" + database + "' is not declared");
        String mode = text(config, "mode");
        require(mode.matches("|replace|incremental"), "mode must be replace or incremental");
        JsonNode schedule = config.path("schedule");
        Long interval = switch (text(schedule, "type")) {
            case "" -> Duration.ofMinutes(30).toMillis();
            case "interval" -> count(schedule, "intervalMs");
            case "continuous" -> 0L;
            case "manual" -> null;
            default -> throw new IllegalArgumentException("its schedule must be an interval, continuous or manual");
        };
        require(interval == null || interval <= LONGEST_INTERVAL.toMillis(), "its interval may be at most 7 days");
        return new Capability.Sync(key, database, !mode.equals("incremental"), interval);
    }

    private static Capability.Client client(JsonNode config) {
        return new Capability.Client(
                text(config, "clientId"),
                new Secret(text(config, "clientSecret")),
                text(config, "authorizationEndpoint"),
                text(config, "tokenEndpoint"),
                text(config, "scope"),
                texts(config.path("authorizationParams")),
                text(config, "callbackUrl"),
                config.hasNonNull("accessTokenExpireMs") ? count(config, "accessTokenExpireMs") : 0);
    }

    private static Manifest.Table table(String key, JsonNode entry) {
        JsonNode config = entry.path("config");
        List<Manifest.Column> columns = config.at("/schema/properties")
                .propertyStream()
                .map(property -> {
                    require(
                            !property.getKey().isEmpty() && property.getKey().length() <= MAX_NAME,
                            "a property's name must have 1 to " + MAX_NAME + " characters");
                    return new Manifest.Column(property.getKey(), ColumnType.named(text(property.getValue(), "type")));
                })
                .toList();
        require(columns.size() <= MAX_COLUMNS, "it may have at most " + MAX_COLUMNS + " properties");
        String primaryKey = name(config, "primaryKeyProperty");
        require(
                columns.stream().anyMatch(column -> column.name().equals(primaryKey)),
                "its primaryKeyProperty '" + primaryKey + "' is not among its properties");
        return new Manifest.Table(key, text(config, "initialTitle"), primaryKey, columns);
    }

    private static List<Manifest.Credential> credential(String key, JsonNode entry) {
        require(key.matches("[A-Za-z]\\w{0,63}"), "its key must be a letter and at most 63 letters, digits or '_'");
        List<Manifest.Credential> rules = list(entry, "network", MAX_DOMAINS).stream()
                .map(rule -> {
                    Map<String, String> headers = new LinkedHashMap<>();
                    list(rule, "transform", Binding.MAX_HEADERS)
                            .forEach(transform -> headers.putAll(texts(transform.path("headers"))));
                    require(!headers.isEmpty(), "each of its domains needs a header");
                    Binding.checkHeaders(headers);
                    // Servers echo these, or act on them in ways that could show the value.
                    headers.keySet()
                            .forEach(name -> require(
                                    !Header.isOrdinary(name)
                                            && !Header.comparable(name)
                                                    .matches(
                                                            "forwarded|range|expect|via|if-.*|x-forwarded-.*|access-control-.*"),
                                    "a manifest cannot put a secret in the header " + name));
                    return new Manifest.Credential(key, Binding.domain(text(rule, "domain")), headers);
                })
                .toList();
        require(!rules.isEmpty(), "it needs a domain");
        return rules;
    }

    private static <T> List<T> each(JsonNode root, String name, int most, BiFunction<String, JsonNode, T> reader) {
        Set<String> seen = new HashSet<>();
        return list(root, name, most).stream()
                .map(entry -> {
                    String key = name(entry, "key");
                    try {
                        require(seen.add(Capability.slug(key)), "it is declared twice");
                        return reader.apply(key, entry);
                    } catch (IllegalArgumentException e) {
                        throw new IllegalArgumentException("'%s' in %s: %s".formatted(key, name, e.getMessage()), e);
                    }
                })
                .toList();
    }

    private static List<JsonNode> list(JsonNode owner, String name, int most) {
        JsonNode list = owner.path(name);
        require(
                !owner.hasNonNull(name) || (list.isArray() && list.size() <= most),
                name + " must be a list of at most " + most);
        return list.valueStream().toList();
    }

    private static Map<String, String> texts(JsonNode object) {
        Map<String, String> texts = new LinkedHashMap<>();
        object.forEachEntry((name, _) -> texts.put(name, text(object, name)));
        return texts;
    }

    private static String name(JsonNode owner, String field) {
        String name = text(owner, field);
        require(
                name.matches("\\P{C}{1," + MAX_NAME + "}"),
                field + " must be 1 to " + MAX_NAME + " printable characters");
        return name;
    }

    /** Empty if it is absent. */
    private static String text(JsonNode owner, String field) {
        JsonNode node = owner.path(field);
        require(
                !owner.hasNonNull(field)
                        || (node.isTextual() && node.textValue().length() <= MAX_TEXT),
                Json.brief(field, 100) + " must be a string of at most " + MAX_TEXT + " characters");
        return node.asText("");
    }

    private static long count(JsonNode owner, String field) {
        JsonNode node = owner.path(field);
        require(
                node.isNumber() && node.doubleValue() >= 1 && node.doubleValue() <= 1e12,
                field + " must be a number from 1 to 10^12");
        return node.longValue();
    }

    private static void require(boolean condition, String message) {
        if (!condition) {
            throw new IllegalArgumentException(message);
        }
    }
}
