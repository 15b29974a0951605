package dev.glovebox.workers;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.networknt.schema.ExecutionContext;
import com.networknt.schema.Schema;
import com.networknt.schema.SchemaRegistry;
import com.networknt.schema.SchemaRegistryConfig;
import com.networknt.schema.SpecificationVersion;
import com.networknt.schema.path.PathType;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * Checks a tool's input in the server. The schema is hostile: it can load nothing, and each check has a budget of steps,
 * since references and regular expressions can both take exponential time.
 */
public final class InputSchema {
    private static final int MAX_CHARACTERS = 128 * 1024;
    private static final int MAX_FIELDS = 20;
    private static final long BUDGET = 20_000_000;
    private static final int MAX_FILLED = 100_000;
    /** One part of a regular expression, with its quantifiers. */
    private static final Pattern ATOM = Pattern.compile(
            "(?s)(?:\\\\(?:[pPx]\\{\\w*(?:=\\w*)?}|u\\w{4}|x\\w\\w|c.|k<\\w+>|\\d+|.)|\\[(?:\\\\.|[^]\\\\])*+]|\\((?:\\?(?:<?[=!]|:|<\\w+>))?|.)(?:[?*+]|\\{\\d+,?\\d*})*+");

    private static final int KEYWORD_COST = 100;
    private static final int ERROR_COST = 1000;

    private final JsonNode schema;
    private final boolean withPatterns;
    private long steps;

    private InputSchema(JsonNode schema, boolean withPatterns) {
        this.schema = schema;
        this.withPatterns = withPatterns;
    }

    /** @param withPatterns false if the worker's SDK checks those, in their own dialect */
    public static Optional<Failure> check(JsonNode schema, JsonNode input, boolean withPatterns) {
        try {
            List<Failure.Field> fields = new InputSchema(schema, withPatterns).problems(input);
            return fields.isEmpty() ? Optional.empty() : Optional.of(Failure.invalidInput(fields));
        } catch (RuntimeException | StackOverflowError e) {
            return Optional.of(Failure.of(
                    Failure.Code.INVALID_INPUT, "the input cannot be checked against the tool's schema: " + reason(e)));
        }
    }

    /** For a deploy. Returns it as MCP wants it. */
    static JsonNode checked(JsonNode given, boolean withPatterns) {
        if (!(given instanceof ObjectNode schema)
                || !schema.path("type").asText("object").equals("object")) {
            throw new IllegalArgumentException("its input's schema must be JSON Schema for an object");
        }
        if (schema.toString().length() > MAX_CHARACTERS) {
            throw new IllegalArgumentException("its input's schema may have at most " + MAX_CHARACTERS + " characters");
        }
        try {
            for (JsonNode reference : schema.findValues("$ref")) {
                if (reference.isTextual() && !reference.textValue().startsWith("#")) {
                    throw new IllegalArgumentException("a $ref must be within the schema");
                }
            }
            if (schema.findValue("x-mcp-header") != null) {
                throw new IllegalArgumentException("x-mcp-header is not supported");
            }
            schema.findValues("pattern").stream()
                    .filter(pattern -> withPatterns && pattern.isTextual())
                    .forEach(pattern -> compile(pattern.textValue()));
            new InputSchema(schema, withPatterns).problems(Json.object());
        } catch (RuntimeException | StackOverflowError e) {
            throw new IllegalArgumentException("its input's schema cannot be used: " + reason(e), e);
        }
        return schema.put("type", "object");
    }

    /** The SDK requires every property, and spells an optional one as nullable. Agents leave those out. */
    static void fillNulls(JsonNode root, JsonNode input) {
        new InputSchema(root, false).fillIn(root, input);
    }

    /** What is beyond the budget stays missing, for the check to refuse. */
    private void fillIn(JsonNode given, JsonNode input) {
        JsonNode part = notNull(given);
        if (part.path("$ref").asText().startsWith("#/")) {
            part = notNull(schema.at(part.path("$ref").asText().substring(1)));
        }
        JsonNode items = part.path("items");
        if (input.isArray()) {
            input.forEach(item -> fillIn(items, item));
        } else if (input instanceof ObjectNode object && steps < MAX_FILLED) {
            steps += part.path("properties").size();
            part.path("properties").forEachEntry((name, property) -> {
                if (object.has(name)) {
                    fillIn(property, object.get(name));
                } else if (property.path("anyOf").valueStream().anyMatch(InputSchema::isNull)) {
                    object.putNull(name);
                }
            });
        }
    }

    private static JsonNode notNull(JsonNode schema) {
        JsonNode choices = schema.path("anyOf");
        return choices.size() == 2 && isNull(choices.path(1)) ? choices.path(0) : schema;
    }

    private static boolean isNull(JsonNode schema) {
        return schema.path("type").asText().equals("null");
    }

    private List<Failure.Field> problems(JsonNode input) {
        SchemaRegistryConfig config = SchemaRegistryConfig.builder()
                .locale(Locale.ENGLISH)
                .pathType(PathType.LEGACY)
                .formatAssertionsEnabled(false)
                .preloadSchema(false)
                .regularExpressionFactory(text -> {
                    Pattern pattern = compile(withPatterns ? text : "");
                    return value -> pattern.matcher(new Metered(value))
                            .useTransparentBounds(true)
                            .find();
                })
                .build();
        Schema compiled = SchemaRegistry.withDefaultDialect(
                        SpecificationVersion.DRAFT_2020_12,
                        registry -> registry.schemaRegistryConfig(config)
                                .schemaLoader(loader ->
                                        loader.fetchRemoteResources(false).block(_ -> true)))
                .getSchema(schema);
        ExecutionContext context =
                new ExecutionContext(compiled.createExecutionContext().getExecutionConfig()) {
                    @Override
                    public void evaluationPathAddLast(String keyword) {
                        spend(KEYWORD_COST);
                        super.evaluationPathAddLast(keyword);
                    }

                    @Override
                    public void addError(com.networknt.schema.Error error) {
                        spend(ERROR_COST);
                        super.addError(error);
                    }
                };
        compiled.validate(context, input);
        return context.getErrors().stream()
                .limit(10L * MAX_FIELDS)
                .map(InputSchema::field)
                .distinct()
                .limit(MAX_FIELDS)
                .toList();
    }

    private static Failure.Field field(com.networknt.schema.Error error) {
        String path = error.getInstanceLocation().toString().replaceFirst("^\\$\\.?", "");
        String child = (path.isEmpty() ? "" : path + ".") + error.getProperty();
        Failure.Field field = switch (String.valueOf(error.getKeyword())) {
            case "required" -> new Failure.Field(child, "is required");
            case "additionalProperties" -> new Failure.Field(child, "is not a known field");
            default -> new Failure.Field(path, error.getMessage());
        };
        return new Failure.Field(Json.brief(field.field(), 200), Json.brief(field.problem(), 300));
    }

    /** JavaScript's final dollar sign does not match before a last line break. The empty lookahead before each part asks for the text's length, so that parts which read no character are counted too. */
    private static Pattern compile(String pattern) {
        if (pattern.contains("\\Q")) {
            throw new IllegalArgumentException("a pattern cannot have \\Q");
        }
        return Pattern.compile(ATOM.matcher(
                        pattern.endsWith("$") && !pattern.endsWith("\\$")
                                ? pattern.substring(0, pattern.length() - 1) + "\\z"
                                : pattern)
                .replaceAll("(?=)$0"));
    }

    private static String reason(Throwable failure) {
        return failure instanceof StackOverflowError
                ? "it nests or refers to itself too deeply"
                : Json.brief(String.valueOf(failure.getMessage()), 300);
    }

    private void spend(int cost) {
        steps += cost;
        if (steps > BUDGET) {
            throw new IllegalStateException("that takes too many steps");
        }
    }

    private final class Metered implements CharSequence {
        private final String text;

        Metered(String text) {
            this.text = text;
        }

        @Override
        public char charAt(int index) {
            spend(1);
            return text.charAt(index);
        }

        @Override
        public int length() {
            spend(1);
            return text.length();
        }

        @Override
        public CharSequence subSequence(int start, int end) {
            return text.substring(start, end);
        }

        @Override
        public String toString() {
            return text;
        }
    }
}
