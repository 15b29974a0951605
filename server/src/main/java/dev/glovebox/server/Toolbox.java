package dev.glovebox.server;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.ErrorCode;
import dev.glovebox.workers.Json;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What one MCP request can list and call, in neither revision's types.
 *
 * <p>MCP's own listing always has the schemas. So progressive disclosure lists three tools, with which an agent finds,
 * reads about and calls the others.
 */
final class Toolbox {
    private final WorkerTools workerTools;
    private final List<AgentTool> computerTools;
    private final boolean listsWorkers;
    private final boolean progressive;

    Toolbox(WorkerTools workerTools, List<AgentTool> computerTools, boolean listsWorkers, boolean progressive) {
        this.workerTools = workerTools;
        this.computerTools = computerTools;
        this.listsWorkers = listsWorkers;
        this.progressive = progressive;
    }

    /** @param cursor empty for the first page */
    WorkerTools.Listing list(String cursor) {
        if (progressive) {
            return new WorkerTools.Listing(
                    meta().<JsonNode>map(AgentTool::definition).toList(), null);
        }
        // A client that has listed once learns of no tool that the agent deploys, and needs a way to call it.
        Stream<AgentTool> first = Stream.concat(
                computerTools.stream(),
                meta().filter(tool -> tool.name().equals("call_tool") && listsWorkers && !computerTools.isEmpty()));
        return page(first, cursor, "", AgentTool::definition);
    }

    Optional<AgentTool> find(String name) {
        return findListed(name)
                .or(() -> meta().filter(tool -> tool.name().equals(name)).findFirst());
    }

    private Optional<AgentTool> findListed(String name) {
        return computerTools.stream()
                .filter(tool -> tool.name().equals(name))
                .findFirst()
                .or(() -> listsWorkers ? workerTools.find(name) : Optional.empty());
    }

    private AgentTool named(ObjectNode arguments) {
        String name = arguments.path("name").asText();
        return findListed(name)
                .orElseThrow(() -> new ApiException(
                        ErrorCode.NOT_FOUND,
                        "there is no tool '" + Json.brief(name, 200) + "'; list_tools gives their names"));
    }

    private Stream<AgentTool> meta() {
        return Stream.of(
                BuiltInTools.of("list_tools", this::summaries),
                BuiltInTools.of(
                        "describe_tool",
                        arguments -> AgentTool.Reply.text(
                                named(arguments).definition().toString())),
                BuiltInTools.of(
                        "call_tool", arguments -> named(arguments).call(arguments.withObjectProperty("arguments"))));
    }

    private AgentTool.Reply summaries(ObjectNode arguments) {
        WorkerTools.Listing page = page(
                computerTools.stream(),
                arguments.path("cursor").asText(),
                arguments.path("query").asText(),
                tool -> TextNode.valueOf(tool.name() + ": " + tool.summary()));
        String lines = page.items().stream().map(JsonNode::asText).collect(Collectors.joining("\n"));
        return AgentTool.Reply.text(
                page.next() != null
                        ? lines + "\n[… there are more; go on with the cursor " + page.next() + " …]"
                        : lines.isEmpty() ? "[no tool matches]" : lines);
    }

    private WorkerTools.Listing page(
            Stream<AgentTool> first, String cursor, String query, Function<AgentTool, JsonNode> shape) {
        WorkerTools.Listing rest =
                listsWorkers ? workerTools.list(cursor, query, shape) : new WorkerTools.Listing(List.of(), null);
        return new WorkerTools.Listing(
                Stream.concat(
                                first.filter(tool -> cursor.isEmpty() && tool.matches(query))
                                        .map(shape),
                                rest.items().stream())
                        .toList(),
                rest.next());
    }
}
