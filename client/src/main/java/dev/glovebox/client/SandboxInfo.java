package dev.glovebox.client;

import com.fasterxml.jackson.databind.JsonNode;
import org.jspecify.annotations.Nullable;

/**
 * A sandbox as it was when the server was asked.
 *
 * @param name unique in its project
 * @param status pending, running, stopping, stopped or failed
 * @param currentSnapshotId what it would resume from; null if there is nothing yet
 * @param json all that the API says of it
 */
public record SandboxInfo(
        String name, String status, @Nullable String currentSnapshotId, JsonNode json) {
    static SandboxInfo of(JsonNode json) {
        return new SandboxInfo(
                json.path("name").asText(),
                json.path("status").asText(),
                json.path("currentSnapshotId").textValue(),
                json);
    }

    /** Returns whether its session is on disk. Its status is then still running. */
    public boolean paused() {
        return json.path("paused").asBoolean();
    }
}
