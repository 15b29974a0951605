package dev.glovebox.client;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A project's snapshots. {@link RemoteSandbox#snapshot} makes one, and so does stopping a persistent sandbox. */
public final class Snapshots {
    private static final String ALL = "/v2/sandboxes/snapshots";

    /**
     * The files of a session as it ended.
     *
     * @param id what {@link SandboxOptions#snapshot} takes
     * @param deleted whether it was deleted, or has expired
     * @param json all that the API says of it
     */
    public record Snapshot(String id, boolean deleted, JsonNode json) {
        static Snapshot of(JsonNode json) {
            return new Snapshot(
                    json.path("id").asText(), json.path("status").asText().equals("deleted"), json);
        }
    }

    private final Transport transport;

    Snapshots(Transport transport) {
        this.transport = transport;
    }

    /** Lists those of one sandbox, or with null of all, newest first. */
    public List<Snapshot> list(@Nullable String sandbox) throws IOException, InterruptedException {
        return transport.all(ALL + "?name=" + Transport.encode(requireNonNullElse(sandbox, "")), "snapshots").stream()
                .map(Snapshot::of)
                .toList();
    }

    /** Deletes one. Sandboxes that were started from it keep their files. */
    public Snapshot delete(String id) throws IOException, InterruptedException {
        return Snapshot.of(transport
                .change("DELETE", ALL + "/" + Transport.encode(id), null)
                .path("snapshot"));
    }
}
