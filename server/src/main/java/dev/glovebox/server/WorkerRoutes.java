package dev.glovebox.server;

import static io.javalin.http.HandlerType.DELETE;
import static io.javalin.http.HandlerType.GET;
import static io.javalin.http.HandlerType.POST;
import static io.javalin.http.HandlerType.PUT;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.gateway.policy.NetworkPolicy;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.fleet.Placement;
import dev.glovebox.store.Worker;
import dev.glovebox.workers.Capability;
import dev.glovebox.workers.Deployment;
import dev.glovebox.workers.Registry;
import dev.glovebox.workers.Workers;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Workers, their versions, settings and capabilities. */
final class WorkerRoutes {
    static final String WORKER = "/v1/workers/{name}";

    private static final String CAPABILITY = WORKER + "/capabilities/{key}";

    private final Workers workers;
    private final Registry registry;
    private final Placement placement;

    WorkerRoutes(Workers workers, Placement placement) {
        this.placement = placement;
        this.workers = workers;
        this.registry = workers.registry();
    }

    void register(Router router) {
        router.add(
                GET,
                "/v1/workers",
                Scope.OF_WORKERS,
                call -> call.reply(
                        WorkerWire.list("workers", registry.list(call.project()).map(WorkerWire::worker))));
        router.add(GET, WORKER, Scope.OF_WORKERS, this::describe);
        router.add(DELETE, WORKER, Scope.DEPLOY, this::delete);
        router.addUpload(WORKER + "/deploy", Scope.DEPLOY, this::deploy);
        router.add(GET, WORKER + "/source", Scope.DEPLOY, call -> {
            try (InputStream source = registry.source(serving(workers, call))) {
                source.transferTo(call.stream("application/octet-stream"));
            }
        });
        router.add(POST, WORKER + "/rollback", Scope.DEPLOY, call -> {
            registry.rollBack(
                    call.project(),
                    call.path("name"),
                    call.body()
                            .allowOnly(List.of("version"))
                            .smallCount("version")
                            .orElse(null));
            describe(call);
        });
        router.add(PUT, WORKER + "/policy", Scope.POLICY, call -> setPolicy(call, PolicyFields.read(call.body())));
        router.add(DELETE, WORKER + "/policy", Scope.POLICY, call -> setPolicy(call, null));
        router.add(GET, WORKER + "/capabilities", Scope.OF_WORKERS, this::listCapabilities);
        router.add(POST, CAPABILITY + "/enable", Scope.DEPLOY, call -> setEnabled(call, true));
        router.add(POST, CAPABILITY + "/disable", Scope.DEPLOY, call -> setEnabled(call, false));
        router.add(POST, CAPABILITY + "/run", Scope.CALL, this::run);
    }

    static Worker worker(Workers workers, Call call) {
        Worker worker = workers.registry().get(call.project(), call.path("name"));
        call.permit().hold(worker.heapBytes());
        return worker;
    }

    static Deployment serving(Workers workers, Call call) {
        Deployment deployment = workers.registry().serving(call.project(), call.path("name"));
        call.permit().hold(deployment.worker().heapBytes());
        return deployment;
    }

    private void describe(Call call) {
        Worker worker = worker(workers, call);
        ObjectNode json = WorkerWire.worker(worker)
                .put(
                        "timeout",
                        requireNonNullElse(worker.timeout(), Registry.LONGEST_RUN)
                                .toMillis());
        json.set("networkPolicy", worker.sealedPolicy() == null ? null : PolicyWire.of(registry.policy(worker)));
        json.setAll(WorkerWire.list(
                "versions",
                registry.versions(worker).stream()
                        .map(version -> Wire.object()
                                .put("version", version.number())
                                .put("runId", version.buildId())
                                .put("createdAt", version.createdAt().toString()))));
        call.reply(Wire.of("worker", json));
    }

    private void delete(Call call) {
        Worker worker = worker(workers, call);
        if (worker.sealedPolicy() != null) {
            // Otherwise deleting it and deploying it again would lift its policy.
            call.require(Scope.POLICY);
        }
        if (registry.holdsSecrets(worker)) {
            call.require(Scope.SECRETS);
        }
        registry.delete(worker);
        call.reply(Wire.of("worker", WorkerWire.worker(worker)));
    }

    private void deploy(Call call) throws IOException, InterruptedException {
        Optional<String> timeout = call.query("timeout");
        RunReply reply = new RunReply(call);
        reply.finish(WorkerWire.build(call.consumeBody(archive -> {
            if (!timeout.orElse("1").matches("\\d{1,15}")) {
                throw ApiException.badRequest("timeout must be in milliseconds");
            }
            return workers.builds()
                    .deploy(
                            call.project(),
                            call.path("name"),
                            archive,
                            timeout.map(Long::parseLong).map(Duration::ofMillis).orElse(null),
                            reply.caller(null));
        })));
    }

    private void setPolicy(Call call, @Nullable NetworkPolicy policy) {
        registry.setPolicy(call.project(), call.path("name"), policy);
        describe(call);
    }

    private void listCapabilities(Call call) {
        Deployment deployment = serving(workers, call);
        Set<String> disabled = registry.disabled(deployment.worker());
        call.reply(WorkerWire.list(
                "capabilities",
                deployment.manifest().capabilities().stream()
                        .map(capability -> WorkerWire.capability(capability, disabled))));
    }

    private void setEnabled(Call call, boolean enabled) {
        Deployment deployment = serving(workers, call);
        registry.setEnabled(deployment, deployment.capability(Capability.class, call.path("key")), enabled);
        listCapabilities(call);
    }

    private void run(Call call) throws IOException, InterruptedException {
        Fields body = call.body().allowOnly(List.of("input", "user", "timeout"));
        Deployment deployment = serving(workers, call);
        Capability capability = deployment.capability(Capability.class, call.path("key"));
        if (capability instanceof Capability.Sync || capability instanceof Capability.Webhook) {
            call.refuseEndUser();
        }
        var _ = placement.place(
                call.passed(),
                new Placement.Needs(call.project(), deployment.version().snapshotId(), List.of()),
                () -> true);
        RunReply reply = new RunReply(call);
        reply.finish(workers.runs()
                .call(
                        deployment,
                        capability,
                        body.json("input").orElse(null),
                        reply.caller(body.text("user").orElse(null)),
                        body.count("timeout").map(Duration::ofMillis).orElse(null)));
    }
}
