package dev.glovebox.server;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.workers.Builds;
import dev.glovebox.workers.Capability;
import dev.glovebox.workers.Computers;
import dev.glovebox.workers.Deployment;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** The tools that give an agent a computer, for one request. */
final class ComputerTools {
    private static final int DEFAULT_SECONDS = 120;

    private final Computers computers;
    private final PreviewAddresses previews;
    private final Call call;

    ComputerTools(Computers computers, PreviewAddresses previews, Call call) {
        this.computers = computers;
        this.previews = previews;
        this.call = call;
    }

    /** Those that the token may use. */
    List<AgentTool> all() {
        List<AgentTool> tools = new ArrayList<>();
        if (call.has(Scope.MANAGE) && call.has(Scope.EXEC) && call.has(Scope.FILES)) {
            tools.addAll(List.of(
                    BuiltInTools.of("computer_bash", this::bash),
                    BuiltInTools.of("computer_read_file", this::read),
                    BuiltInTools.of("computer_write_file", this::write),
                    BuiltInTools.of("computer_list_files", this::list),
                    BuiltInTools.of("computer_expose_port", this::expose)));
            if (call.has(Scope.DEPLOY)) {
                tools.add(BuiltInTools.of("computer_deploy_worker", this::deploy));
            }
        }
        return tools;
    }

    /** If the request calls one of these tools and another node should answer, says so before MCP's own code has it. */
    void locate() {
        JsonNode called;
        try {
            called = Fields.JSON.readTree(call.wholeBody()).path("params");
        } catch (IOException _) {
            // That code has the words for it.
            return;
        }
        JsonNode tool = called.path("name").asText().equals("call_tool") ? called.path("arguments") : called;
        if (all().stream().anyMatch(own -> own.name().equals(tool.path("name").asText()))) {
            computers.locate(call.project(), name(tool.path("arguments")), call.passed());
        }
    }

    private AgentTool.Reply bash(ObjectNode arguments) throws IOException, InterruptedException {
        Computers.Ran ran = computers.bash(
                call.project(),
                name(arguments),
                arguments.path("command").asText(),
                arguments.path("directory").asText(),
                Duration.ofSeconds(arguments.path("timeoutSeconds").asInt(DEFAULT_SECONDS)));
        String output = ran.output();
        return new AgentTool.Reply(
                output + (output.isEmpty() || output.endsWith("\n") ? "" : "\n") + "[exit code " + ran.exitCode() + "]",
                null,
                ran.exitCode() != 0);
    }

    private AgentTool.Reply read(ObjectNode arguments) throws IOException {
        Computers.Excerpt excerpt = computers.read(
                call.project(),
                name(arguments),
                path(arguments),
                arguments.path("offset").asLong());
        return AgentTool.Reply.text(excerpt.text()
                + (excerpt.nextOffset() == null
                        ? ""
                        : "\n[… the file goes on; read it with offset " + excerpt.nextOffset() + " …]"));
    }

    private AgentTool.Reply write(ObjectNode arguments) throws IOException, InterruptedException {
        computers.write(
                call.project(),
                name(arguments),
                path(arguments),
                arguments.path("content").asText());
        return AgentTool.Reply.text("wrote " + path(arguments));
    }

    private AgentTool.Reply list(ObjectNode arguments) throws IOException, InterruptedException {
        String listing = computers.list(
                call.project(),
                name(arguments),
                path(arguments),
                arguments.path("depth").asInt(2));
        return AgentTool.Reply.text(listing.isEmpty() ? "[it is empty]" : listing);
    }

    private AgentTool.Reply expose(ObjectNode arguments) {
        int port = arguments.path("port").asInt();
        JsonNode route = previews.routes(computers.expose(call.project(), name(arguments), port))
                .valueStream()
                .filter(each -> each.path("port").asInt() == port)
                .findFirst()
                .orElseThrow();
        return AgentTool.Reply.json(Wire.object()
                .put(
                        "url",
                        route.path("url").asText()
                                + (route.has("token")
                                        ? "/?" + PreviewHandler.TOKEN_PARAMETER + "="
                                                + route.path("token").asText()
                                        : ""))
                .toString());
    }

    private AgentTool.Reply deploy(ObjectNode arguments) throws IOException, InterruptedException {
        Builds.Result result = computers.deploy(
                call.project(),
                name(arguments),
                path(arguments),
                arguments.path("name").asText(),
                call.caller(null, _ -> {}));
        Deployment deployment = result.deployment();
        if (deployment == null) {
            return AgentTool.Reply.error(WorkerWire.build(result).path("error"));
        }
        ObjectNode json = WorkerWire.list(
                "tools",
                deployment.manifest().all(Capability.Tool.class).stream()
                        .map(tool -> deployment.worker().name() + "." + tool.slug()));
        return AgentTool.Reply.json(json.put("version", deployment.version().number())
                .setAll(WorkerWire.list("notes", result.notes().stream()))
                .toString());
    }

    private static String name(JsonNode arguments) {
        return arguments.path("computer").asText("default");
    }

    private static String path(ObjectNode arguments) {
        return arguments.path("path").asText(".");
    }
}
