package dev.glovebox.client;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A project's drives: disks that outlive the sandboxes that {@linkplain SandboxOptions#mount mount} them. */
public final class Drives {
    private static final String ALL = "/v1/drives";

    /**
     * One drive.
     *
     * @param name unique in its project
     * @param writer the sandbox that has it mounted for writing; null if none has
     * @param json all that the API says of it
     */
    public record Drive(String name, @Nullable String writer, JsonNode json) {
        static Drive of(JsonNode json) {
            return new Drive(
                    json.path("name").asText(), json.path("currentSandboxName").textValue(), json);
        }
    }

    private final Transport transport;

    Drives(Transport transport) {
        this.transport = transport;
    }

    /** Lists them, newest first. */
    public List<Drive> list() throws IOException, InterruptedException {
        return transport.all(ALL + "?sortBy=createdAt", "drives").stream()
                .map(Drive::of)
                .toList();
    }

    /** Gets one, or makes it with this size; null for the default. */
    public Drive getOrCreate(String name, @Nullable Long maxBytes) throws IOException, InterruptedException {
        return change("POST", name, "", Trees.object().put("maxSizeBytes", maxBytes));
    }

    /** Copies one under a new name. */
    public Drive fork(String source, String name) throws IOException, InterruptedException {
        return change("POST", source, "/fork", Trees.object().put("name", name));
    }

    /** Deletes one that has no writer. */
    public Drive delete(String name) throws IOException, InterruptedException {
        return change("DELETE", name, "", null);
    }

    private Drive change(String method, String name, String rest, @Nullable JsonNode body)
            throws IOException, InterruptedException {
        return Drive.of(transport
                .change(method, ALL + "/" + Transport.encode(name) + rest, body)
                .path("drive"));
    }
}
