package dev.glovebox.workers;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.gateway.policy.NetworkPolicy;
import dev.glovebox.machine.GuestLimits;
import dev.glovebox.machine.ImageName;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.CommandRequest;
import dev.glovebox.sandboxes.ErrorCode;
import dev.glovebox.sandboxes.Limits;
import dev.glovebox.sandboxes.MemoryBudget;
import dev.glovebox.sandboxes.NewSandbox;
import dev.glovebox.sandboxes.Sandboxes;
import dev.glovebox.store.Command;
import dev.glovebox.store.Ids;
import dev.glovebox.store.Project;
import dev.glovebox.store.Run;
import dev.glovebox.store.SandboxSettings;
import dev.glovebox.store.Storage;
import dev.glovebox.store.StoreUnavailableException;
import dev.glovebox.store.UsageTable;
import java.io.BufferedInputStream;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** The server's side of {@code launch.mjs}, which describes what they say to each other. */
final class Launcher {
    static final String TOOLS = "/vercel/.glovebox";
    static final String WORKER = "/vercel/worker";

    private static final String LAUNCH = "launch.mjs";
    private static final int SMALL_BYTES = 256 * 1024;
    private static final double LONGEST_WAIT_SECONDS = 86_400;
    private static final int MAX_HEAD_BYTES = 64 * 1024;

    /** As bytes, as text, parsed, and in the reply. */
    private static final int RESULT_COPIES = 6;

    private static final Duration LARGE_PATIENCE = Duration.ofSeconds(30);
    /** A sandbox outlives its program's limit, so that it is the program that is said to have met one. */
    private static final Duration GRACE = Duration.ofMinutes(1);

    /** @param key null for the manifest */
    record Request(
            @Nullable String key, JsonNode input, Map<String, String> environment, Duration limit, int maxBytes) {}

    private final Sandboxes sandboxes;

    Launcher(Sandboxes sandboxes) {
        this.sandboxes = sandboxes;
    }

    /** Its caller has a record from which the sandbox will be deleted. */
    Sandboxes.View boot(Run run, String name, @Nullable String snapshotId, NetworkPolicy policy, Duration limit) {
        return boot(run, name, snapshotId, policy, limit, null);
    }

    /** The same for a request that is about to be launched, whose worker may then be loaded already. */
    Sandboxes.View bootFor(Run run, String snapshotId, NetworkPolicy policy, Request request) {
        return boot(
                run,
                run.id(),
                snapshotId,
                policy,
                request.limit(),
                command(LAUNCH, request.environment(), true, request.limit()));
    }

    private Sandboxes.View boot(
            Run run,
            String name,
            @Nullable String snapshotId,
            NetworkPolicy policy,
            Duration limit,
            @Nullable CommandRequest first) {
        Project project = run.project();
        int vcpus = snapshotId == null ? sandboxes.defaults(project).vcpus() : 1;
        SandboxSettings settings = SandboxSettings.plain(
                        false,
                        vcpus,
                        vcpus * GuestLimits.MEGABYTES_PER_VCPU,
                        sandboxes.quotas().cap(project, limit.plus(GRACE)),
                        Storage.DEFAULT)
                .withTags(Map.of(UsageTable.WORKER_TAG, run.worker()));
        try {
            return sandboxes.create(
                    project.annex(),
                    new NewSandbox(name, ImageName.UNIVERSAL.reference(), snapshotId, null, settings, policy),
                    first);
        } catch (ApiException e) {
            throw Failure.raise(
                    switch (e.code()) {
                        case FORBIDDEN, BAD_REQUEST, NOT_FOUND, SNAPSHOT_NOT_FOUND, SANDBOX_TIMEOUT_INVALID ->
                            Failure.Code.MISCONFIGURED;
                        default -> Failure.Code.UNAVAILABLE;
                    },
                    String.valueOf(e.getMessage()));
        }
    }

    /** Runs one of our scripts. */
    Command.Outcome node(
            Sandboxes.View sandbox, String script, Map<String, String> environment, Duration limit, RunLog log)
            throws IOException, InterruptedException {
        return unlessCutShort(
                Programs.run(sandboxes.commands(sandbox), command(script, environment, false, limit), new byte[0], log),
                limit);
    }

    private Command.Outcome unlessCutShort(Command.Outcome outcome, Duration limit) {
        if (Programs.timedOut(outcome)) {
            throw Failure.raise(
                    Failure.Code.TIMEOUT,
                    "it reached its time limit of " + Limits.words(allowed(limit))
                            + " and was stopped. It may have done part of its work");
        }
        if (outcome.exitCode() != 0 && sandboxes.isShuttingDown()) {
            throw Failure.raise(Failure.Code.INTERRUPTED, "the server stopped during this run");
        }
        return outcome;
    }

    /**
     * Returns the value as JSON on one line, or raises the worker's failure.
     *
     * @param held gets what must be run once the value is out of memory
     */
    String launch(Sandboxes.View sandbox, Request request, RunLog log, List<Runnable> held)
            throws IOException, InterruptedException {
        String file = TOOLS + "/outcome-" + Ids.randomHex(16);
        String tag = Ids.randomHex(16);
        ObjectNode message = Json.object().put("file", file).put("tag", tag).put("maxBytes", request.maxBytes());
        if (request.key() != null) {
            message.put("key", request.key()).set("input", request.input());
        }
        TaggedOutput output = new TaggedOutput(tag, log);
        Optional<Command.Outcome> ended = Programs.follow(
                sandboxes.commands(sandbox),
                command(LAUNCH, request.environment(), true, request.limit()),
                Json.MAPPER.writeValueAsBytes(message),
                output);
        if (ended.isPresent() && unlessCutShort(ended.get(), request.limit()).exitCode() != 0) {
            throw crashed(ended.get(), log);
        }
        try (InputStream in = ended.isEmpty()
                ? new ByteArrayInputStream(output.outcome().orElseThrow().getBytes(UTF_8))
                : new BufferedInputStream(sandboxes.files(sandbox).read("/", file))) {
            JsonNode error = Json.tree("the outcome", head(in), 100).path("error");
            if (error.isObject()) {
                throw new Failure.Raised(failure(error, request));
            }
            String value = new String(body(in, sandbox.sandbox().project(), request, held), UTF_8);
            Json.tokens(value);
            // In valid JSON these are never within a string.
            return value.replace('\n', ' ').replace('\r', ' ').strip();
        } catch (JsonProcessingException | IllegalArgumentException e) {
            throw Failure.raise(
                    Failure.Code.INVALID_OUTPUT,
                    "the result is not JSON, or is nested more than " + Json.MAX_DEPTH + " deep");
        } catch (ApiException e) {
            throw e.code() == ErrorCode.FILE_NOT_FOUND ? crashed(ended.orElseThrow(), log) : e;
        }
    }

    /** For whatever ended a run after its sandbox had started. */
    Failure explain(Exception cause) {
        return switch (cause) {
            case Failure.Raised raised -> raised.failure();
            case Exception _
            when sandboxes.isShuttingDown() ->
                Failure.of(Failure.Code.INTERRUPTED, "the server stopped during this run");
            case Exception _
            when StoreUnavailableException.behind(cause).isPresent() ->
                Failure.of(Failure.Code.INTERRUPTED, "the database or the blob store was unavailable during this run");
            case ApiException refusal ->
                Failure.of(
                        refusal.code() == ErrorCode.RATE_LIMITED ? Failure.Code.UNAVAILABLE : Failure.Code.CRASHED,
                        String.valueOf(refusal.getMessage()));
            default -> {
                LoggerFactory.getLogger(Launcher.class).warn("lost a run", cause);
                yield Failure.of(Failure.Code.CRASHED, "the server lost track of this run; its log has the cause");
            }
        };
    }

    private Duration allowed(Duration wanted) {
        return sandboxes.limits().cap(wanted);
    }

    private CommandRequest command(String script, Map<String, String> environment, boolean withStdin, Duration limit) {
        return new CommandRequest(
                "node", List.of(TOOLS + "/" + script), WORKER, environment, false, withStdin, allowed(limit));
    }

    private static String head(InputStream in) throws IOException {
        ByteArrayOutputStream line = new ByteArrayOutputStream();
        for (int next; line.size() < MAX_HEAD_BYTES && (next = in.read()) >= 0 && next != '\n'; ) {
            line.write(next);
        }
        return line.toString(UTF_8);
    }

    private byte[] body(InputStream in, Project project, Request request, List<Runnable> held) throws IOException {
        MemoryBudget.Reservation memory = sandboxes.memory().open(project, MemoryBudget.Use.WORKERS);
        held.add(memory::close);
        byte[] start = in.readNBytes(SMALL_BYTES);
        if (start.length < SMALL_BYTES) {
            memory.force((long) RESULT_COPIES * start.length);
            return start;
        }
        try {
            memory.await((long) RESULT_COPIES * request.maxBytes(), LARGE_PATIENCE);
        } catch (ApiException _) {
            throw Failure.raise(
                    Failure.Code.INTERRUPTED,
                    "the worker finished, but the server had no memory free for its large result");
        }
        byte[] all = new SequenceInputStream(new ByteArrayInputStream(start), in).readNBytes(request.maxBytes() + 1);
        if (all.length > request.maxBytes()) {
            throw new Failure.Raised(tooLarge("more", request));
        }
        memory.resize((long) RESULT_COPIES * all.length);
        return all;
    }

    private static Failure failure(JsonNode error, Request request) {
        String message = error.path("message").asText().replaceFirst("^Error during worker execution: ", "");
        String brief = Json.brief(message, 4000);
        return switch (error.path("name").asText()) {
            case "GloveboxImport" ->
                Failure.of(Failure.Code.IMPORT_FAILED, "the worker failed while it was being imported: " + brief);
            case "GloveboxCrash" -> Failure.of(Failure.Code.CRASHED, "the worker had an uncaught exception: " + brief);
            case "GloveboxTooLarge" -> tooLarge(Json.brief(message, 20), request);
            case "InvalidToolInputError" -> Failure.invalidInput(fields(message));
            case "InvalidToolOutputError" ->
                Failure.of(
                        Failure.Code.INVALID_OUTPUT,
                        "the tool ran, but returned what it must not: " + Failure.describe(fields(message)));
            case "WebhookVerificationError" -> Failure.of(Failure.Code.VERIFICATION_FAILED, brief);
            case "RateLimitError" ->
                new Failure(
                        Failure.Code.RATE_LIMITED,
                        brief,
                        true,
                        error.path("retryAfter").isNumber()
                                ? (long) Math.ceil(
                                        Math.clamp(error.path("retryAfter").doubleValue(), 0, LONGEST_WAIT_SECONDS))
                                : null,
                        List.of());
            default -> Failure.of(Failure.Code.EXECUTION_ERROR, brief);
        };
    }

    /** The SDK's message is its validator's list of errors, as JSON. */
    private static List<Failure.Field> fields(String message) {
        try {
            return Json.tree("", message, 5000)
                    .valueStream()
                    .limit(20)
                    .map(error -> new Failure.Field(
                            error.path("instancePath")
                                    .asText()
                                    .replaceAll("/(\\d+)(?=/|$)", "[$1]")
                                    .replace('/', '.')
                                    .replaceFirst("^\\.", ""),
                            error.path("message").asText()))
                    .toList();
        } catch (IllegalArgumentException e) {
            return List.of(new Failure.Field("", Json.brief(message, 1000)));
        }
    }

    private static Failure tooLarge(String size, Request request) {
        return Failure.of(
                Failure.Code.RESULT_TOO_LARGE,
                "a result may have at most %d bytes, and this one has %s. Return less at a time"
                        .formatted(request.maxBytes(), size));
    }

    private static Failure.Raised crashed(Command.Outcome outcome, RunLog log) {
        return Failure.raise(
                Failure.Code.CRASHED,
                outcome.notice() != null
                        ? outcome.notice().message()
                        : "the worker ended with exit code %d before it had a result; nothing that it prints counts as one%s"
                                .formatted(
                                        outcome.exitCode(),
                                        log.tail().isEmpty()
                                                ? ""
                                                : ". Its log ends: "
                                                        + log.tail()
                                                                .substring(Math.max(
                                                                        0,
                                                                        log.tail()
                                                                                        .length()
                                                                                - 500))));
    }
}
