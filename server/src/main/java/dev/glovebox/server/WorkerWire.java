package dev.glovebox.server;

import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.util.RawValue;
import dev.glovebox.store.Run;
import dev.glovebox.store.Worker;
import dev.glovebox.workers.Builds;
import dev.glovebox.workers.Capability;
import dev.glovebox.workers.Deployment;
import dev.glovebox.workers.Failure;
import dev.glovebox.workers.Json;
import dev.glovebox.workers.Outcome;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Workers, runs and their outcomes as the API gives them. */
final class WorkerWire {
    private WorkerWire() {}

    static ObjectNode of(Object record) {
        return Json.MAPPER.valueToTree(record);
    }

    static ObjectNode list(String key, Stream<?> items) {
        return Wire.object().set(key, Json.MAPPER.valueToTree(items.toList()));
    }

    static ObjectNode worker(Worker worker) {
        return Wire.object()
                .put("name", worker.name())
                .put("id", worker.id())
                .put("version", worker.version() == 0 ? null : worker.version())
                .put("createdAt", worker.createdAt().toString())
                .put("updatedAt", worker.updatedAt().toString());
    }

    /** Never its whole declaration, which may hold a client's secret. */
    static ObjectNode capability(Capability capability, Set<String> disabled) {
        ObjectNode json = Wire.object()
                .put("key", capability.slug())
                .put("kind", capability.kind())
                .put("enabled", !disabled.contains(capability.key()))
                .put("description", capability.description());
        return capability instanceof Capability.Tool tool ? json.set("inputSchema", tool.schema()) : json;
    }

    static ObjectNode run(Run run) {
        Optional<Run.Ending> ending = Optional.ofNullable(run.ending());
        ObjectNode json = Wire.object()
                .put("id", run.id())
                .put("worker", run.worker())
                .put("version", run.version() == 0 ? null : run.version())
                .put("kind", Wire.label(run.kind()))
                .put("key", run.capability().isEmpty() ? null : run.capability())
                .put(
                        "status",
                        ending.map(how -> how.errorCode() == null ? "succeeded" : "failed")
                                .orElse("running"))
                .put("user", run.user())
                .put("tokenId", run.tokenId())
                .put("startedAt", run.startedAt().toString())
                .put(
                        "durationMs",
                        ending.map(how -> Duration.between(run.startedAt(), how.at())
                                        .toMillis())
                                .orElse(null))
                .put(
                        "activeCpuMs",
                        ending.map(Run.Ending::cpu).map(Duration::toMillis).orElse(null));
        return json.set(
                "error",
                ending.filter(how -> how.errorCode() != null)
                        .map(how -> Wire.object().put("code", how.errorCode()).put("message", how.error()))
                        .orElse(null));
    }

    static ObjectNode outcome(Outcome outcome) {
        ObjectNode json = withRun(outcome.run(), outcome.failure());
        return outcome.failure() == null ? json.putRawValue("result", new RawValue(outcome.value())) : json;
    }

    static ObjectNode build(Builds.Result result) {
        ObjectNode json = withRun(result.run(), result.failure());
        Deployment deployment = result.deployment();
        if (deployment != null) {
            json.set("worker", worker(deployment.worker()));
            json.setAll(list(
                    "capabilities",
                    deployment.manifest().capabilities().stream()
                            .map(capability -> capability(capability, Set.of()).without("inputSchema"))));
            json.setAll(list("notes", result.notes().stream()));
        }
        return json;
    }

    private static ObjectNode withRun(@Nullable Run run, @Nullable Failure failure) {
        ObjectNode json = Wire.object().set("run", run == null ? null : run(run).without("error"));
        return failure == null ? json : json.set("error", of(failure));
    }
}
