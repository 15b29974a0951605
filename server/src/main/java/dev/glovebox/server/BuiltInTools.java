package dev.glovebox.server;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.workers.Failure;
import dev.glovebox.workers.InputSchema;
import dev.glovebox.workers.Json;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Optional;

/** The definitions of the tools that no worker provides. */
final class BuiltInTools {
    private static final JsonNode DEFINITIONS = load();

    private BuiltInTools() {}

    /** The handler gets only arguments that fit the schema. */
    static AgentTool of(String name, AgentTool.Handler handler) {
        ObjectNode definition = Wire.object().put("name", name).setAll((ObjectNode) DEFINITIONS.required(name));
        return new AgentTool(definition, arguments -> {
            Optional<Failure> refusal = InputSchema.check(definition.path("inputSchema"), arguments, true);
            return refusal.isPresent() ? AgentTool.Reply.error(WorkerWire.of(refusal.get())) : handler.call(arguments);
        });
    }

    private static JsonNode load() {
        try (InputStream in = requireNonNull(BuiltInTools.class.getResourceAsStream("tools.json"))) {
            return Json.MAPPER.readTree(in);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
