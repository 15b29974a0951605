package dev.glovebox.workers;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.util.RawValue;
import dev.glovebox.machine.DataSize;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.ErrorCode;
import dev.glovebox.store.DeliveryTable;
import dev.glovebox.store.Ids;
import dev.glovebox.store.Lock;
import dev.glovebox.store.Page;
import dev.glovebox.store.Run;
import dev.glovebox.store.Secret;
import dev.glovebox.store.StateTable;
import dev.glovebox.store.Worker;
import java.io.IOException;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;

/** Takes events at secret URLs, and delivers each at least once. One that is acknowledged is on disk. */
public final class Webhooks {
    private static final List<Duration> RETRIES =
            List.of(Duration.ofSeconds(2), Duration.ofSeconds(10), Duration.ofMinutes(1));
    private static final Duration AFTER_OUR_FAULT = Duration.ofSeconds(5);
    private static final Duration DEAD_RETENTION = Duration.ofDays(30);
    private static final Duration VERIFY_LIMIT = Duration.ofSeconds(5);
    private static final Duration VERIFY_PATIENCE = Duration.ofSeconds(2);
    private static final Answer TOO_SLOW = Answer.text(503, "the request could not be taken in time; send it again");
    private static final int MAX_REJECTIONS = 5;
    private static final int MAX_QUEUED = 10_000;
    private static final long MAX_STORED_BYTES = 256L << 20;
    private static final int MAX_ANSWER_BYTES = 8 * 1024;

    /** @param path the URL's, which is the secret */
    public record Listing(String key, String path, boolean blocked, long queued, long dead) {}

    /** @param headers by name in lower case */
    public record Request(
            String method, String url, Map<String, String> query, Map<String, String> headers, String rawBody) {}

    public record Answer(int status, String contentType, String body) {
        static Answer text(int status, String text) {
            return new Answer(status, "text/plain", text + "\n");
        }
    }

    /** Only this class makes one, so holding it proves that the secret was given. */
    public static final class Target {
        private final Deployment deployment;
        private final Capability.Webhook webhook;

        private Target(Deployment deployment, Capability.Webhook webhook) {
            this.deployment = deployment;
            this.webhook = webhook;
        }

        public Worker worker() {
            return deployment.worker();
        }
    }

    /** @param rejections failed verifications in a row */
    private record State(Secret secret, int rejections) {}

    private record Event(String method, Map<String, String> headers, String rawBody) {}

    private final Platform platform;
    private final States states;
    private final DeliveryTable deliveries;
    private final Registry registry;
    private final Runs runs;

    Webhooks(Platform platform, Registry registry, Runs runs) {
        this.platform = platform;
        this.states = platform.states();
        this.deliveries = platform.database().deliveries();
        this.registry = registry;
        this.runs = runs;
        registry.onChange((deployment, newlyServed) -> deployment
                .manifest()
                .all(Capability.Webhook.class)
                .forEach(webhook -> change(
                        deployment.worker(),
                        webhook.slug(),
                        state -> newlyServed ? new State(state.secret(), 0) : state)));
    }

    public Listing describe(Worker worker, Capability.Webhook webhook) {
        State state = state(worker, webhook.slug());
        DeliveryTable.Backlog backlog = deliveries.backlog(worker.id(), webhook.slug());
        return new Listing(
                webhook.slug(),
                "/webhooks/worker/%s/%s/%s"
                        .formatted(worker.id(), state.secret().reveal(), webhook.slug()),
                state.rejections() >= MAX_REJECTIONS,
                backlog.queued(),
                backlog.dead());
    }

    /** The old URL stops working, and the new one is not blocked. */
    public void rotate(Worker worker, Capability.Webhook webhook) {
        change(worker, webhook.slug(), _ -> fresh());
    }

    /** Those that wait, and the dead letters. */
    public Page<DeliveryTable.Delivery> deliveries(Worker worker, boolean onlyDead, Page.Request request) {
        return deliveries.list(worker.id(), onlyDead, request);
    }

    /** As the worker gets it. */
    public JsonNode event(Worker worker, String id) {
        Event event = platform.vault()
                .open(id, deliveries.sealedEvent(delivery(worker, id).id()).orElseThrow(), Event.class);
        ObjectNode json = Json.MAPPER.<ObjectNode>valueToTree(event).put("deliveryId", id);
        return json.putRawValue("body", new RawValue(isJsonObject(event.rawBody()) ? event.rawBody() : "{}"));
    }

    /** Puts a dead letter back in the queue, with all its attempts. */
    public void retry(Worker worker, String id) {
        platform.database().atomically(Lock.worker(worker.id()), () -> {
            DeliveryTable.Delivery dead = delivery(worker, id);
            if (dead.dueAt() != null) {
                throw new ApiException(ErrorCode.CONFLICT, "this delivery is still in the queue");
            }
            deliveries.update(new DeliveryTable.Delivery(
                    id, dead.webhook(), 0, platform.now(), dead.error(), dead.runId(), dead.receivedAt()));
            change(worker, dead.webhook(), UnaryOperator.identity());
        });
    }

    public void discard(Worker worker, String id) {
        deliveries.delete(delivery(worker, id).id());
    }

    public Optional<Target> find(String workerId, String secret, String slug) {
        return states.find(new StateTable.Key(workerId, StateTable.Kind.WEBHOOK, slug), State.class)
                .filter(state -> MessageDigest.isEqual(state.secret().reveal().getBytes(UTF_8), secret.getBytes(UTF_8)))
                .flatMap(_ -> registry.serving(workerId))
                .flatMap(deployment -> registry.active(deployment, Capability.Webhook.class, slug)
                        .map(webhook -> new Target(deployment, webhook)));
    }

    public Answer receive(Target target, Request request) throws IOException, InterruptedException {
        if (state(target.worker(), target.webhook.slug()).rejections() >= MAX_REJECTIONS) {
            return Answer.text(
                    403,
                    "this webhook failed verification " + MAX_REJECTIONS
                            + " times in a row, and is blocked until its worker is deployed again");
        }
        if (target.webhook.verifies()) {
            return verify(target, request);
        }
        if (!request.method().equals("POST")) {
            return Answer.text(405, "this webhook takes only POST");
        }
        return new Answer(
                202,
                "application/json",
                Json.object().put("deliveryId", enqueue(target, request)).toString());
    }

    /** The scheduler's step. A webhook has one delivery in progress at a time. */
    void step(Worker worker, String slug) throws IOException, InterruptedException {
        Deployment deployment = registry.serving(worker).orElseThrow();
        Capability.Webhook webhook =
                registry.active(deployment, Capability.Webhook.class, slug).orElse(null);
        DeliveryTable.Delivery delivery = deliveries
                .next(worker.id(), slug)
                .filter(next -> !requireNonNull(next.dueAt()).isAfter(platform.now()))
                .orElse(null);
        if (webhook == null || delivery == null) {
            change(worker, slug, UnaryOperator.identity());
            return;
        }
        JsonNode events = Json.MAPPER.createArrayNode().add(event(worker, delivery.id()));
        try (var _ = platform.hold(
                        worker, events.path(0).path("rawBody").asText().length());
                Outcome outcome = runs.run(
                        new Runs.Call(deployment, Run.Kind.WEBHOOK, webhook, events, Caller.SERVER, null),
                        Runs.QUEUE_PATIENCE,
                        UnaryOperator.identity())) {
            change(worker, slug, state -> settle(state, delivery, outcome));
        }
    }

    void sweep() {
        deliveries.deleteDeadBefore(platform.now().minus(DEAD_RETENTION));
    }

    private State settle(State state, DeliveryTable.Delivery delivery, Outcome outcome) {
        Failure failure = outcome.failure();
        if (failure == null) {
            deliveries.delete(delivery.id());
            return counted(state, false);
        }
        boolean rejected = failure.code() == Failure.Code.VERIFICATION_FAILED;
        Duration wait = failure.isOurs()
                ? AFTER_OUR_FAULT
                : rejected || delivery.attempts() >= RETRIES.size() ? null : RETRIES.get(delivery.attempts());
        deliveries.update(new DeliveryTable.Delivery(
                delivery.id(),
                delivery.webhook(),
                delivery.attempts() + (failure.isOurs() ? 0 : 1),
                wait == null ? null : platform.now().plus(wait),
                failure.message(),
                requireNonNull(outcome.run()).id(),
                delivery.receivedAt()));
        return rejected ? counted(state, true) : state;
    }

    private Answer verify(Target target, Request request) throws IOException, InterruptedException {
        Runs.Call call = new Runs.Call(
                target.deployment,
                Run.Kind.VERIFY,
                target.webhook,
                Json.object().putPOJO("request", request),
                Caller.SERVER,
                VERIFY_LIMIT);
        try (Outcome outcome = runs.run(call, VERIFY_PATIENCE, Webhooks::checkedAnswer)) {
            Failure failure = outcome.failure();
            if (failure != null && (failure.isOurs() || failure.code() == Failure.Code.TIMEOUT)) {
                return TOO_SLOW;
            }
            if (failure != null) {
                change(target.worker(), target.webhook.slug(), state -> counted(state, true));
                return Answer.text(400, "verification failed");
            }
            JsonNode answer = Json.MAPPER.readTree(outcome.value());
            if (answer.path("deliver").asBoolean(answer.path("status").intValue() / 100 == 2)) {
                enqueue(target, request);
            }
            return new Answer(
                    answer.path("status").intValue(),
                    answer.path("contentType").asText("text/plain"),
                    answer.path("body").asText(""));
        } catch (ApiException e) {
            if (e.code() != ErrorCode.RATE_LIMITED) {
                throw e;
            }
            return TOO_SLOW;
        }
    }

    private static String checkedAnswer(String json) {
        JsonNode answer = Json.tree("the answer", json, 100);
        if (!answer.path("status").isInt()
                || !answer.path("status").asText().matches("[24]\\d\\d")
                || !answer.path("contentType").asText("text/plain").matches("text/plain|application/json")
                || answer.path("body").isContainerNode()
                || answer.path("body").asText("").getBytes(UTF_8).length > MAX_ANSWER_BYTES) {
            throw new IllegalArgumentException(
                    "verify must return a 2xx or 4xx status, a string of at most %d bytes as the body, and text/plain or application/json"
                            .formatted(MAX_ANSWER_BYTES));
        }
        return json;
    }

    private String enqueue(Target target, Request request) {
        Worker worker = target.worker();
        String id = Ids.next("dlv", platform.now());
        String sealed = platform.vault().seal(id, new Event(request.method(), request.headers(), request.rawBody()));
        change(worker, target.webhook.slug(), state -> {
            DeliveryTable.Backlog backlog = deliveries.backlog(worker.id(), target.webhook.slug());
            if (backlog.queued() >= MAX_QUEUED || backlog.bytes() + sealed.length() > MAX_STORED_BYTES) {
                throw new ApiException(
                        ErrorCode.RATE_LIMITED,
                        "a webhook may have %d events waiting, and %s with its dead letters"
                                .formatted(MAX_QUEUED, new DataSize(MAX_STORED_BYTES)));
            }
            deliveries.insert(id, worker.id(), target.webhook.slug(), sealed, platform.now());
            return state;
        });
        return id;
    }

    /** The events of a webhook that is gone or disabled wait for it to come back. */
    private void change(Worker worker, String slug, UnaryOperator<State> change) {
        platform.database().atomically(Lock.worker(worker.id()), () -> {
            State next = change.apply(state(worker, slug));
            states.put(
                    States.key(worker, StateTable.Kind.WEBHOOK, slug),
                    next,
                    registry.serving(worker.id())
                            .flatMap(serving -> registry.active(serving, Capability.Webhook.class, slug))
                            .flatMap(_ -> deliveries.next(worker.id(), slug))
                            .map(DeliveryTable.Delivery::dueAt)
                            .orElse(null));
        });
    }

    private State state(Worker worker, String slug) {
        return states.find(States.key(worker, StateTable.Kind.WEBHOOK, slug), State.class)
                .orElseGet(Webhooks::fresh);
    }

    private DeliveryTable.Delivery delivery(Worker worker, String id) {
        return deliveries
                .find(worker.id(), id)
                .orElseThrow(() -> new ApiException(
                        ErrorCode.NOT_FOUND, "no delivery '" + Json.brief(id, 100) + "' is waiting or dead"));
    }

    /** A block is not lifted by the events that were queued before it. */
    private static State counted(State state, boolean rejected) {
        if (state.rejections() >= MAX_REJECTIONS) {
            return state;
        }
        return new State(state.secret(), rejected ? state.rejections() + 1 : 0);
    }

    private static State fresh() {
        return new State(new Secret(Ids.randomHex(24)), 0);
    }

    private static boolean isJsonObject(String text) {
        try {
            return text.stripLeading().startsWith("{") && Json.tokens(text) > 0;
        } catch (IOException e) {
            return false;
        }
    }
}
