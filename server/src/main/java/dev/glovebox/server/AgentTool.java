package dev.glovebox.server;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.util.RawValue;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.fleet.Elsewhere;
import dev.glovebox.store.StoreUnavailableException;
import dev.glovebox.workers.Capability;
import dev.glovebox.workers.Json;
import java.io.IOException;
import java.util.Locale;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A tool as an agent sees it: a worker's, or a built-in one.
 *
 * @param definition as in MCP's {@code tools/list}
 */
record AgentTool(ObjectNode definition, Handler handler) {
    private static final int SUMMARY_CHARACTERS = 120;
    private static final int MAX_QUERY_CHARACTERS = 200;

    interface Handler {
        Reply call(ObjectNode arguments) throws IOException, InterruptedException;
    }

    /** @param structured the same as JSON, if it is an object */
    record Reply(String text, @Nullable RawValue structured, boolean isError) {
        static Reply text(String text) {
            return new Reply(text, null, false);
        }

        static Reply json(String json) {
            return new Reply(json, json.startsWith("{") ? new RawValue(json) : null, false);
        }

        /** It has no structured form, which clients would check against the tool's output schema. */
        static Reply error(JsonNode error) {
            return new Reply(Wire.of("error", error).toString(), null, true);
        }
    }

    static ObjectNode define(String name, Capability.Tool tool) {
        ObjectNode json = Wire.object().put("name", name).put("description", tool.description());
        if (!tool.title().isEmpty()) {
            json.put("title", tool.title());
        }
        json.set("inputSchema", tool.schema());
        if (tool.outputSchema().path("type").asText().equals("object")) {
            json.set("outputSchema", tool.outputSchema());
        }
        json.putObject("annotations").put("readOnlyHint", tool.readOnly());
        return json;
    }

    String name() {
        return definition.path("name").asText();
    }

    /** The first sentence of its description, on one line. */
    String summary() {
        String sentence = definition
                .path("description")
                .asText()
                .strip()
                .replaceAll("[\\s\\p{Cntrl}]+", " ")
                .replaceFirst("(?<=[.!?]) [A-Z].*", "");
        return Json.brief(sentence, SUMMARY_CHARACTERS);
    }

    /** Every word is in its name or description. */
    boolean matches(String query) {
        if (query.length() > MAX_QUERY_CHARACTERS) {
            throw ApiException.badRequest("query may have at most " + MAX_QUERY_CHARACTERS + " characters");
        }
        String text = (name() + " " + definition.path("title").asText() + " "
                        + definition.path("description").asText())
                .toLowerCase(Locale.ROOT);
        return Stream.of(query.toLowerCase(Locale.ROOT).split("\\s+", -1)).allMatch(text::contains);
    }

    /** Whatever the agent can do something about comes back as a reply. */
    Reply call(ObjectNode arguments) throws IOException, InterruptedException {
        try {
            return handler.call(arguments);
        } catch (ApiException | StoreUnavailableException | Elsewhere cause) {
            ApiException e = Router.explained(cause);
            return Reply.error(Wire.object()
                    .put("code", Wire.label(e.code()))
                    .put("message", e.getMessage())
                    .put("retryable", Router.status(e.code()) == 429 || Router.status(e.code()) == 503));
        }
    }
}
