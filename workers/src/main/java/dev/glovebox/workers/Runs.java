package dev.glovebox.workers;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.ErrorCode;
import dev.glovebox.sandboxes.Sandboxes;
import dev.glovebox.store.Run;
import dev.glovebox.store.Worker;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Runs capabilities, each in a new sandbox from its version's snapshot. */
public final class Runs {
    static final Duration QUEUE_PATIENCE = Duration.ofSeconds(30);

    private static final int MAX_RESULT_BYTES = 4 * 1024 * 1024;
    private static final int MAX_PAGE_BYTES = 8 * 1024 * 1024;

    /** @param limit null for the worker's */
    record Call(
            Deployment deployment,
            Run.Kind kind,
            Capability capability,
            JsonNode input,
            Caller caller,
            @Nullable Duration limit) {}

    private final Registry registry;
    private final RunHistory history;
    private final Launcher launcher;
    private final Brokering brokering;
    private final RunSlots slots;

    Runs(Registry registry, RunHistory history, Launcher launcher, Brokering brokering, RunSlots slots) {
        this.registry = registry;
        this.history = history;
        this.launcher = launcher;
        this.brokering = brokering;
        this.slots = slots;
    }

    /**
     * Calls a tool, presses an automation's button, or tries out a sync or a webhook with no effect on its state.
     *
     * @param given null for no input
     * @param limit null for the worker's
     */
    public Outcome call(
            Deployment deployment,
            Capability capability,
            @Nullable JsonNode given,
            Caller caller,
            @Nullable Duration limit)
            throws IOException, InterruptedException {
        Registry.checkTimeout(limit);
        if (registry.disabled(deployment.worker()).contains(capability.key())) {
            throw new ApiException(ErrorCode.CONFLICT, "'" + capability.slug() + "' is disabled");
        }
        JsonNode input = given != null
                ? given
                : capability instanceof Capability.Webhook ? Json.MAPPER.createArrayNode() : Json.object();
        Run.Kind kind = switch (capability) {
            case Capability.Tool _ -> Run.Kind.TOOL;
            case Capability.Automation _ -> Run.Kind.AUTOMATION;
            case Capability.Sync _ -> Run.Kind.PREVIEW;
            case Capability.Webhook _ -> Run.Kind.WEBHOOK;
            case Capability.OAuth _, Capability.Block _ ->
                throw ApiException.badRequest("'" + capability.slug() + "' is only configuration, and cannot be run");
        };
        Optional<Failure> refusal = prepare(deployment, capability, input);
        return refusal.isPresent()
                ? Outcome.refused(refusal.get())
                : run(
                        new Call(deployment, kind, capability, input, caller, limit),
                        QUEUE_PATIENCE,
                        UnaryOperator.identity());
    }

    /** @param use makes the outcome's value of the worker's, while the run can still fail by an IllegalArgumentException */
    Outcome run(Call call, Duration patience, UnaryOperator<String> use) throws IOException, InterruptedException {
        Worker worker = call.deployment().worker();
        List<Runnable> held = new ArrayList<>(List.of(slots.take(worker.project(), worker.id(), patience)::close));
        Runnable release = () -> {
            held.forEach(Runnable::run);
            held.clear();
        };
        try {
            Run run = history.begin(worker, call.kind(), call.capability().key(), call.caller());
            RunLog log = history.log(run, call.caller());
            List<String> notes = new ArrayList<>();
            String value = "null";
            Failure failure = null;
            try {
                value = use.apply(execute(call, run, log, notes, held));
            } catch (IllegalArgumentException e) {
                failure = Failure.of(Failure.Code.INVALID_OUTPUT, String.valueOf(e.getMessage()));
            } catch (IOException | InterruptedException | RuntimeException e) {
                failure = launcher.explain(e).noting(notes);
            } finally {
                log.close();
            }
            return new Outcome(history.finish(run, failure), value, failure, release);
        } catch (IOException | RuntimeException e) {
            release.run();
            throw e;
        }
    }

    /** @param notes gets what may explain a failure */
    private String execute(Call call, Run run, RunLog log, List<String> notes, List<Runnable> held)
            throws IOException, InterruptedException {
        Worker worker = call.deployment().worker();
        Duration limit = Stream.of(Registry.LONGEST_RUN, worker.timeout(), call.limit())
                .filter(Objects::nonNull)
                .min(Comparator.naturalOrder())
                .orElseThrow();
        Brokering.Access access =
                brokering.forRun(call.deployment(), call.caller().user(), limit);
        access.notes().forEach(log::say);
        notes.addAll(access.notes());
        int maxBytes = call.capability() instanceof Capability.Sync ? MAX_PAGE_BYTES : MAX_RESULT_BYTES;
        Launcher.Request request =
                new Launcher.Request(call.capability().key(), call.input(), access.environment(), limit, maxBytes);
        Sandboxes.View sandbox =
                launcher.bootFor(run, call.deployment().version().snapshotId(), access.policy(), request);
        try {
            return launcher.launch(sandbox, request, log, held);
        } catch (Failure.Raised e) {
            history.audit(run).lastDenial().ifPresent(denial -> notes.add("the gateway refused " + denial));
            throw e;
        }
    }

    /** Fills in what a caller may leave out. */
    private static Optional<Failure> prepare(Deployment deployment, Capability capability, JsonNode input) {
        if (capability instanceof Capability.Webhook) {
            return Optional.empty();
        }
        if (!(input instanceof ObjectNode object)) {
            return Optional.of(Failure.invalidInput(List.of(new Failure.Field("", "it must be a JSON object"))));
        }
        if (capability instanceof Capability.Automation) {
            object.putIfAbsent("actionType", TextNode.valueOf("button"));
        }
        if (capability instanceof Capability.Tool tool) {
            boolean plain = deployment.manifest().plain();
            if (!plain) {
                InputSchema.fillNulls(tool.schema(), input);
            }
            return InputSchema.check(tool.schema(), input, plain);
        }
        return Optional.empty();
    }
}
