package dev.glovebox.server;

import static io.javalin.http.HandlerType.DELETE;
import static io.javalin.http.HandlerType.GET;
import static io.javalin.http.HandlerType.POST;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.ErrorCode;
import dev.glovebox.sandboxes.fleet.Fleet;
import dev.glovebox.workers.Workers;
import java.io.IOException;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;

/** Tools for agents: over MCP, and as plain routes for the command line. */
final class ToolRoutes {
    private static final Set<Scope> OF_AGENTS = EnumSet.of(Scope.CALL, Scope.EXEC);

    private final Workers workers;
    private final Fleet fleet;
    private final PreviewAddresses previews;

    ToolRoutes(Workers workers, PreviewAddresses previews, Fleet fleet) {
        this.fleet = fleet;
        this.workers = workers;
        this.previews = previews;
    }

    void register(Router router) {
        List.of(POST, GET, DELETE).forEach(method -> router.add(method, "/mcp", OF_AGENTS, this::serveMcp));
        router.add(GET, "/v1/tools", Scope.OF_WORKERS, call -> {
            WorkerTools.Listing page = new WorkerTools(workers, call, null)
                    .list(
                            call.query("cursor").orElse(""),
                            call.query("query").orElse(""),
                            tool -> Wire.object().put("name", tool.name()).put("description", tool.summary()));
            ObjectNode json = WorkerWire.list("tools", page.items().stream());
            json.putObject("pagination").put("count", page.items().size()).put("next", page.next());
            call.reply(json);
        });
        router.add(
                GET,
                "/v1/tools/{name}",
                Scope.OF_WORKERS,
                call -> call.reply(Wire.of(
                        "tool",
                        new WorkerTools(workers, call, null)
                                .find(call.path("name"))
                                .orElseThrow(() -> new ApiException(
                                        ErrorCode.NOT_FOUND, "this project has no tool '" + call.path("name") + "'"))
                                .definition())));
    }

    private void serveMcp(Call call) throws IOException {
        if (!call.header("Origin").map(this::isOwn).orElse(true)) {
            throw new ApiException(ErrorCode.FORBIDDEN, "pages of other origins cannot use MCP");
        }
        String disclosure = call.query("disclosure").orElse("full");
        if (!disclosure.matches("full|progressive")) {
            throw ApiException.badRequest("disclosure must be full or progressive");
        }
        String only = call.query("worker").orElse(null);
        if (only == null && !fleet.isAlone()) {
            new ComputerTools(workers.computers(), previews, call).locate();
        }
        try (WorkerTools tools = new WorkerTools(workers, call, only)) {
            Mcp.serve(
                    call,
                    new Toolbox(
                            tools,
                            only == null ? new ComputerTools(workers.computers(), previews, call).all() : List.of(),
                            call.has(Scope.CALL),
                            disclosure.equals("progressive")));
        }
    }

    private boolean isOwn(String origin) {
        return origin.matches("(?i)https?://(localhost|127\\.0\\.0\\.1|\\[::1]|"
                + Pattern.quote(String.valueOf(previews.base().getHost())) + ")(:\\d+)?");
    }
}
