package dev.glovebox.server;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.store.Worker;
import dev.glovebox.workers.Capability;
import dev.glovebox.workers.Deployment;
import dev.glovebox.workers.Json;
import dev.glovebox.workers.Outcome;
import dev.glovebox.workers.Workers;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The tools of a project's workers, for one request. It holds their outcomes until it is closed. */
final class WorkerTools implements AutoCloseable {
    private static final int PAGE_TOOLS = 1000;
    private static final int PAGE_CHARACTERS = 1024 * 1024;

    /** Of the JSON of a schema that is held as a tree. */
    private static final int BYTES_PER_CHARACTER = 12;

    /** @param next the name after which to go on; null at the end */
    record Listing(List<JsonNode> items, @Nullable String next) {}

    private final Workers workers;
    private final Call call;
    private final @Nullable String only;
    private final List<Outcome> outcomes = new ArrayList<>();

    /** @param only a worker whose tools alone are wanted, under their bare keys; null for all as WORKER.KEY */
    WorkerTools(Workers workers, Call call, @Nullable String only) {
        this.workers = workers;
        this.call = call;
        this.only = only;
    }

    Optional<AgentTool> find(String name) {
        String[] parts = only != null ? new String[] {only, name} : name.split("\\.", 2);
        return workers.registry()
                .find(call.project(), parts[0])
                .filter(_ -> parts.length == 2)
                .flatMap(worker ->
                        of(worker).filter(tool -> tool.name().equals(name)).findFirst());
    }

    /**
     * By worker and then by key. It has one worker's manifest in memory at a time.
     *
     * @param after a name; empty for the start
     */
    Listing list(String after, String query, Function<AgentTool, JsonNode> shape) {
        String firstWorker = only != null ? only : after.replaceFirst("\\..*", "");
        List<JsonNode> items = new ArrayList<>();
        String last = null;
        long size = 0;
        for (Iterator<Worker> all = workers.registry().list(call.project()).iterator(); all.hasNext(); ) {
            Worker worker = all.next();
            int order = worker.name().compareTo(firstWorker);
            for (AgentTool tool : order < 0 || (only != null && order > 0)
                    ? List.<AgentTool>of()
                    : of(worker).toList()) {
                if ((order > 0 || tool.name().compareTo(after) > 0) && tool.matches(query)) {
                    if (items.size() == PAGE_TOOLS || size > PAGE_CHARACTERS) {
                        return new Listing(items, last);
                    }
                    items.add(shape.apply(tool));
                    int length = items.getLast().toString().length();
                    call.permit().hold((long) BYTES_PER_CHARACTER * length);
                    size += length;
                    last = tool.name();
                }
            }
        }
        return new Listing(items, null);
    }

    @Override
    public void close() {
        outcomes.forEach(Outcome::close);
    }

    private Stream<AgentTool> of(Worker worker) {
        Set<String> disabled = workers.registry().disabled(worker);
        return workers.registry().serving(worker).stream()
                .flatMap(deployment -> deployment.manifest().all(Capability.Tool.class).stream()
                        .filter(tool -> !disabled.contains(tool.key()))
                        .map(tool -> new AgentTool(
                                AgentTool.define((only != null ? "" : worker.name() + ".") + tool.slug(), tool),
                                arguments -> run(deployment, tool, arguments))));
    }

    private AgentTool.Reply run(Deployment deployment, Capability.Tool tool, ObjectNode arguments)
            throws IOException, InterruptedException {
        call.require(Scope.CALL);
        call.permit().hold(deployment.worker().heapBytes());
        Outcome outcome = workers.runs()
                .call(
                        deployment,
                        tool,
                        arguments,
                        call.caller(call.query("user").orElse(null), _ -> {}),
                        null);
        outcomes.add(outcome);
        if (outcome.failure() != null) {
            return AgentTool.Reply.error(WorkerWire.of(outcome.failure())
                    .put("runId", outcome.run() == null ? null : outcome.run().id()));
        }
        return outcome.value().startsWith("\"")
                ? AgentTool.Reply.text(Json.MAPPER.readValue(outcome.value(), String.class))
                : AgentTool.Reply.json(outcome.value());
    }
}
