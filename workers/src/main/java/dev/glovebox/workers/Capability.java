package dev.glovebox.workers;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.fasterxml.jackson.databind.JsonNode;
import dev.glovebox.store.Secret;
import java.util.HexFormat;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One thing that a worker can do. */
@JsonTypeInfo(use = JsonTypeInfo.Id.SIMPLE_NAME)
@JsonSubTypes({
    @JsonSubTypes.Type(Capability.Tool.class),
    @JsonSubTypes.Type(Capability.Sync.class),
    @JsonSubTypes.Type(Capability.Automation.class),
    @JsonSubTypes.Type(Capability.Webhook.class),
    @JsonSubTypes.Type(Capability.OAuth.class),
    @JsonSubTypes.Type(Capability.Block.class)
})
public sealed interface Capability {
    String key();

    default String description() {
        return "";
    }

    default String kind() {
        return getClass().getSimpleName().toLowerCase(Locale.ROOT);
    }

    default String slug() {
        return slug(key());
    }

    /** The key itself if it is fit for a URL and for MCP; otherwise a name that is. */
    static String slug(String key) {
        if (key.matches("\\w[\\w.-]{0,63}")) {
            return key;
        }
        String safe = key.replaceAll("\\W", "_");
        return safe.substring(0, Math.min(safe.length(), 55)) + "-"
                + HexFormat.of().toHexDigits(key.hashCode());
    }

    /** @param outputSchema a null node if there is none */
    record Tool(String key, String title, String description, JsonNode schema, JsonNode outputSchema, boolean readOnly)
            implements Capability {}

    /** @param intervalMillis null if it is manual, and 0 if it is continuous */
    record Sync(
            String key,
            String database,
            boolean replaces,
            @Nullable Long intervalMillis) implements Capability {}

    record Automation(String key, String description) implements Capability {}

    record Webhook(String key, String description, boolean verifies) implements Capability {}

    /** @param client null if Notion would manage it */
    record OAuth(String key, String name, @Nullable Client client) implements Capability {
        /** Where the SDK looks for the access token. */
        String variable() {
            return "OAUTH_" + HexFormat.of().withUpperCase().formatHex(name.getBytes(UTF_8)) + "_ACCESS_TOKEN";
        }
    }

    /** @param lifetimeMillis for tokens that do not give theirs; 0 if those never expire */
    record Client(
            String id,
            Secret secret,
            String authorizationEndpoint,
            String tokenEndpoint,
            String scope,
            Map<String, String> parameters,
            String callbackUrl,
            long lifetimeMillis) {}

    /** A front end, which is never run. */
    record Block(String key) implements Capability {}
}
