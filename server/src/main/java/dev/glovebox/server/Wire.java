package dev.glovebox.server;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.machine.ImageName;
import dev.glovebox.sandboxes.Sandboxes;
import dev.glovebox.sandboxes.agent.Agent;
import dev.glovebox.store.Command;
import dev.glovebox.store.Notice;
import dev.glovebox.store.Sandbox;
import dev.glovebox.store.SandboxSettings;
import dev.glovebox.store.Session;
import dev.glovebox.store.Status;
import dev.glovebox.store.StopReason;
import dev.glovebox.store.Storage;
import java.time.Duration;
import java.time.Instant;
import java.util.Locale;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Vercel's response shapes. An absent value is left out, because the JavaScript client rejects null. */
final class Wire {
    /** The server's, for the request in progress. */
    static final ScopedValue<String> REGION = ScopedValue.newInstance();

    private Wire() {}

    static ObjectNode object() {
        return JsonNodeFactory.instance.objectNode();
    }

    static ObjectNode of(String key, JsonNode value) {
        return object().set(key, value);
    }

    static String label(Enum<?> value) {
        return value.name().toLowerCase(Locale.ROOT);
    }

    static ObjectNode sandbox(Sandboxes.View view) {
        Sandbox sandbox = view.sandbox();
        SandboxSettings settings = sandbox.settings();
        ObjectNode json = shared(view)
                .put("name", sandbox.name())
                .put("persistent", settings.persistent())
                .put("status", label(sandbox.status()))
                .put("currentSessionId", sandbox.sessionId())
                .put("vcpus", settings.vcpus())
                .put("memory", settings.memoryMegabytes())
                .put("timeout", settings.timeoutMillis())
                .put("totalActiveCpuDurationMs", sandbox.totalCpu().toMillis())
                .put("totalDurationMs", sandbox.totalDuration().toMillis())
                .put("totalIngressBytes", sandbox.totalTraffic().ingress())
                .put("totalEgressBytes", sandbox.totalTraffic().egress())
                .put(
                        ImageName.find(sandbox.image())
                                        .filter(ImageName::isRuntime)
                                        .isPresent()
                                ? "runtime"
                                : "image",
                        sandbox.image());
        settings.tags().forEach(json.putObject("tags")::put);
        put(json, "currentSnapshotId", sandbox.currentSnapshotId());
        putStorage(json, settings.storage());
        put(json, "createdAt", sandbox.createdAt());
        put(json, "updatedAt", sandbox.updatedAt());
        put(json, "statusUpdatedAt", sandbox.statusUpdatedAt());
        put(
                json,
                "expiresAt",
                view.session().status() == Status.RUNNING ? view.session().deadline() : null);
        return json;
    }

    static ObjectNode session(Sandboxes.View view) {
        Session session = view.session();
        ObjectNode json = shared(view)
                .put("id", session.id())
                .put("projectId", view.sandbox().project().name())
                .put("sourceSandboxName", view.sandbox().name())
                .put("status", label(session.status()))
                .put("vcpus", session.vcpus())
                .put("memory", session.memoryMegabytes())
                .put("timeout", session.timeout().toMillis())
                // Version 2 of the JavaScript client needs a runtime even for an image.
                .put("runtime", view.sandbox().image())
                // Vercel's CLI refuses a new sandbox without it, whether or not it wants a terminal.
                .put("interactivePort", Agent.PORT);
        put(json, "sourceSnapshotId", session.sourceSnapshotId());
        put(json, "snapshottedAt", session.stopReason() == StopReason.SNAPSHOT ? session.stoppedAt() : null);
        put(json, "requestedAt", session.createdAt());
        put(json, "createdAt", session.createdAt());
        put(json, "updatedAt", session.updatedAt());
        put(json, "startedAt", session.startedAt());
        put(json, "requestedStopAt", session.stopRequestedAt());
        put(json, "stoppedAt", session.stoppedAt());
        if (session.stopReason() != null) {
            json.put("stopReason", label(session.stopReason()));
        }
        if (session.startedAt() != null && session.stoppedAt() != null) {
            json.put(
                    "duration",
                    Duration.between(session.startedAt(), session.stoppedAt()).toMillis());
        }
        if (session.cpu() != null) {
            json.put("activeCpuDurationMs", session.cpu().toMillis());
            json.putObject("networkTransfer")
                    .put("ingress", session.traffic().ingress())
                    .put("egress", session.traffic().egress());
        }
        return withNotice(json, view.notice());
    }

    static ObjectNode command(Command command) {
        ObjectNode json = object().put("id", command.id())
                .put("name", command.program())
                .put("cwd", command.directory())
                .put("sessionId", command.sessionId())
                // As version 1 of the JavaScript client calls it.
                .put("sandboxId", command.sessionId());
        command.arguments().forEach(json.putArray("args")::add);
        put(json, "startedAt", command.startedAt());
        Command.Outcome outcome = command.outcome();
        if (outcome == null) {
            return json.putNull("exitCode");
        }
        json.put("exitCode", outcome.exitCode())
                .put(
                        "durationMs",
                        outcome.finishedAt().toEpochMilli()
                                - command.startedAt().toEpochMilli());
        return withNotice(json, outcome.notice());
    }

    private static ObjectNode shared(Sandboxes.View view) {
        return object().put("region", REGION.get())
                .put("paused", view.isPaused())
                .put("cwd", view.sandbox().directory())
                .set("networkPolicy", PolicyWire.of(view.policy()));
    }

    /** Glovebox's own fields; the official clients pass over them. */
    private static ObjectNode withNotice(ObjectNode json, @Nullable Notice notice) {
        if (notice != null) {
            json.put("notice", notice.message());
            if (notice.limit() != null) {
                json.put("limit", label(notice.limit()));
            }
        }
        return json;
    }

    private static void putStorage(ObjectNode json, Storage storage) {
        Optional.ofNullable(storage.snapshotLifetimeMillis())
                .ifPresent(millis -> json.put("snapshotExpiration", millis));
        Storage.KeepLast keep = storage.keepLast();
        if (keep != null) {
            ObjectNode kept = json.putObject("keepLastSnapshots")
                    .put("count", keep.count())
                    .put("deleteEvicted", keep.deleteEvicted());
            Optional.ofNullable(keep.lifetimeMillis()).ifPresent(millis -> kept.put("expiration", millis));
        }
        storage.mounts()
                .forEach(mount -> json.withObjectProperty("mounts")
                        .putObject(mount.path())
                        .put("drive", mount.drive())
                        .put("mode", mount.frozen() ? "snapshot" : "read-write"));
    }

    static void put(ObjectNode json, String key, @Nullable String text) {
        if (text != null) {
            json.put(key, text);
        }
    }

    static void put(ObjectNode json, String key, @Nullable Instant time) {
        if (time != null) {
            json.put(key, time.toEpochMilli());
        }
    }
}
