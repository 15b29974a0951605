package dev.glovebox.server;

import static io.javalin.http.HandlerType.DELETE;
import static io.javalin.http.HandlerType.GET;
import static io.javalin.http.HandlerType.HEAD;
import static io.javalin.http.HandlerType.POST;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.ErrorCode;
import dev.glovebox.store.Plan;
import dev.glovebox.store.Project;
import dev.glovebox.store.Worker;
import dev.glovebox.workers.Capability;
import dev.glovebox.workers.Deployment;
import dev.glovebox.workers.Webhooks;
import dev.glovebox.workers.Workers;
import io.javalin.http.Context;
import java.io.IOException;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.time.InstantSource;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** Webhooks' secret URLs, and the routes that manage them. */
final class WebhookRoutes {
    private static final String DELIVERY = WorkerRoutes.WORKER + "/deliveries/{id}";
    private static final int MAX_BODY_BYTES = 1024 * 1024;
    private static final int REQUESTS_PER_MINUTE = 600;
    /** An event is held as bytes, as text, as JSON and sealed. */
    private static final int COPIES = 8;

    private final Workers workers;
    private final Webhooks webhooks;
    private final Supplier<URI> base;
    private final Throttle throttle;
    private final InstantSource clock;
    // Guarded by this.
    private final Map<String, Integer> requests = new HashMap<>();
    private long minute;

    WebhookRoutes(Workers workers, Supplier<URI> base, Throttle throttle, InstantSource clock) {
        this.workers = workers;
        this.webhooks = workers.webhooks();
        this.base = base;
        this.throttle = throttle;
        this.clock = clock;
    }

    void register(Router router) {
        List.of(GET, HEAD, POST)
                .forEach(method -> router.addOpen(method, "/webhooks/worker/{worker}/{secret}/{key}", this::receive));
        router.add(GET, WorkerRoutes.WORKER + "/webhooks", Scope.CALL, this::list);
        router.add(POST, WorkerRoutes.WORKER + "/webhooks/{key}/rotate", Scope.SECRETS, call -> {
            Deployment deployment = WorkerRoutes.serving(workers, call);
            Capability.Webhook webhook = deployment.capability(Capability.Webhook.class, call.path("key"));
            webhooks.rotate(deployment.worker(), webhook);
            call.reply(Wire.of("webhook", describe(deployment, webhook)));
        });
        router.add(
                GET,
                WorkerRoutes.WORKER + "/deliveries",
                Scope.READ,
                call -> call.reply(Paging.reply(
                        "deliveries",
                        webhooks.deliveries(
                                WorkerRoutes.worker(workers, call), call.queryFlag("dead"), Paging.request(call)),
                        delivery ->
                                WorkerWire.of(delivery).put("status", delivery.dueAt() == null ? "dead" : "queued"))));
        // Its headers may hold the sender's credentials.
        router.add(
                GET,
                DELIVERY,
                Scope.SECRETS,
                call -> call.reply(
                        Wire.of("event", webhooks.event(WorkerRoutes.worker(workers, call), call.path("id")))));
        router.add(POST, DELIVERY + "/retry", Scope.DEPLOY, call -> {
            webhooks.retry(WorkerRoutes.worker(workers, call), call.path("id"));
            call.reply(202, Wire.object());
        });
        router.add(DELETE, DELIVERY, Scope.DEPLOY, call -> {
            webhooks.discard(WorkerRoutes.worker(workers, call), call.path("id"));
            call.reply(Wire.object());
        });
    }

    private void list(Call call) {
        call.refuseEndUser();
        Deployment deployment = WorkerRoutes.serving(workers, call);
        call.reply(WorkerWire.list(
                "webhooks",
                deployment.manifest().all(Capability.Webhook.class).stream()
                        .map(webhook -> describe(deployment, webhook))));
    }

    private ObjectNode describe(Deployment deployment, Capability.Webhook webhook) {
        Webhooks.Listing listing = webhooks.describe(deployment.worker(), webhook);
        return WorkerWire.of(listing)
                .put("url", base.get().resolve(listing.path()).toString())
                .without("path");
    }

    private void receive(Context context) throws IOException, InterruptedException {
        Webhooks.Target target = webhooks.find(
                        context.pathParam("worker"), context.pathParam("secret"), context.pathParam("key"))
                .orElseThrow(() -> new ApiException(ErrorCode.NOT_FOUND, "there is no such webhook"));
        count(target.worker());
        // As the annex, so that a sender cannot use up the project's own requests.
        Project annex = target.worker().project().annex();
        Permit permit = throttle.admit(annex, Plan.NONE);
        Connections.keepFor(annex, Peers.requestOf(context), permit::close);
        permit.hold(target.worker().heapBytes() + COPIES * Math.clamp(Router.bodyBytes(context), 0L, MAX_BODY_BYTES));
        Webhooks.Answer answer = webhooks.receive(target, request(context));
        switch (answer.status()) {
            case 405 -> context.header("Allow", "POST");
            case 503 -> context.header("Retry-After", "5");
            default -> {}
        }
        context.status(answer.status())
                .contentType(answer.contentType() + "; charset=utf-8")
                .result(answer.body().getBytes(UTF_8));
    }

    private Webhooks.Request request(Context context) throws IOException {
        byte[] body = context.req().getInputStream().readNBytes(MAX_BODY_BYTES + 1);
        // A control character takes six as JSON.
        long controls = IntStream.range(0, body.length)
                .filter(i -> body[i] >= 0 && body[i] < ' ' && "\t\r\n".indexOf(body[i]) < 0)
                .count();
        if (body.length + 5 * controls > MAX_BODY_BYTES) {
            throw new ApiException(ErrorCode.TOO_LARGE, "an event may have at most " + MAX_BODY_BYTES + " bytes");
        }
        Map<String, String> headers = new TreeMap<>();
        Collections.list(context.req().getHeaderNames())
                .forEach(name -> headers.put(
                        name.toLowerCase(Locale.ROOT),
                        String.join(", ", Collections.list(context.req().getHeaders(name)))));
        Map<String, String> query = new TreeMap<>();
        context.queryParamMap().forEach((name, values) -> query.put(name, values.isEmpty() ? "" : values.getLast()));
        try {
            return new Webhooks.Request(
                    context.method().name(),
                    base.get().resolve(context.path())
                            + (context.queryString() == null ? "" : "?" + context.queryString()),
                    query,
                    headers,
                    UTF_8.newDecoder().decode(ByteBuffer.wrap(body)).toString());
        } catch (CharacterCodingException e) {
            throw ApiException.badRequest("the body must be text in UTF-8, or it could not reach the worker unchanged");
        }
    }

    private synchronized void count(Worker worker) {
        if (minute != clock.millis() / 60_000) {
            minute = clock.millis() / 60_000;
            requests.clear();
        }
        if (requests.merge(worker.id(), 1, Integer::sum) > REQUESTS_PER_MINUTE) {
            throw new ApiException(
                    ErrorCode.RATE_LIMITED,
                    "a worker's webhooks take at most " + REQUESTS_PER_MINUTE + " requests a minute");
        }
    }
}
