package dev.glovebox.server;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.modelcontextprotocol.common.McpTransportContext;
import io.modelcontextprotocol.server.McpStatelessServerHandler;
import io.modelcontextprotocol.server.transport.HttpServletStatelessServerTransport;
import io.modelcontextprotocol.spec.McpSchema;
import jakarta.servlet.http.HttpServlet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import reactor.core.publisher.Mono;

/** MCP up to 2025-11-25. The SDK's own server for it has one set of tools for everyone, so only its transport and types are used. */
final class McpInitialized implements McpStatelessServerHandler {
    static final List<String> VERSIONS = List.of("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05");

    static HttpServlet transport() {
        HttpServletStatelessServerTransport transport = HttpServletStatelessServerTransport.builder()
                .jsonMapper(Mcp.JSON)
                .contextExtractor(Mcp::context)
                .maxRequestSize(Fields.MAX_BODY_BYTES)
                .httpHeaderValidator(_ -> {})
                .build();
        transport.setMcpHandler(new McpInitialized());
        return transport;
    }

    @Override
    public Mono<McpSchema.JSONRPCResponse> handleRequest(
            McpTransportContext context, McpSchema.JSONRPCRequest request) {
        JsonNode params = Fields.JSON.valueToTree(requireNonNullElse(request.params(), Map.of()));
        Toolbox toolbox = Mcp.toolbox(context);
        return Mono.just(
                switch (request.method()) {
                    case "initialize" ->
                        McpSchema.JSONRPCResponse.result(
                                request.id(),
                                initialize(params.path("protocolVersion").asText()));
                    case "ping" -> McpSchema.JSONRPCResponse.result(request.id(), Map.of());
                    case "tools/list" ->
                        McpSchema.JSONRPCResponse.result(
                                request.id(),
                                listing(toolbox.list(params.path("cursor").asText(""))));
                    case "tools/call" -> call(toolbox, request, params);
                    default ->
                        error(request, McpSchema.ErrorCodes.METHOD_NOT_FOUND, "Method not found: " + request.method());
                });
    }

    @Override
    public Mono<Void> handleNotification(McpTransportContext context, McpSchema.JSONRPCNotification notification) {
        return Mono.empty();
    }

    private static McpSchema.InitializeResult initialize(String asked) {
        return McpSchema.InitializeResult.builder(
                        VERSIONS.contains(asked) ? asked : VERSIONS.getFirst(),
                        McpSchema.ServerCapabilities.builder().tools(false).build(),
                        McpSchema.Implementation.builder(Mcp.NAME, Mcp.VERSION).build())
                .build();
    }

    private static JsonNode listing(WorkerTools.Listing page) {
        ObjectNode json = WorkerWire.list("tools", page.items().stream());
        return page.next() == null ? json : json.put("nextCursor", page.next());
    }

    private static McpSchema.JSONRPCResponse call(Toolbox toolbox, McpSchema.JSONRPCRequest request, JsonNode params) {
        Optional<AgentTool> tool = toolbox.find(params.path("name").asText());
        if (tool.isEmpty()
                || (params.hasNonNull("arguments") && !params.path("arguments").isObject())) {
            return error(
                    request,
                    McpSchema.ErrorCodes.INVALID_PARAMS,
                    tool.isEmpty() ? "Unknown tool: " + params.path("name").asText() : "arguments must be an object");
        }
        AgentTool.Reply reply = Mcp.call(
                tool.get(),
                Fields.JSON
                        .convertValue(params, McpSchema.CallToolRequest.class)
                        .arguments());
        return McpSchema.JSONRPCResponse.result(
                request.id(),
                new McpSchema.CallToolResult(
                        List.of(McpSchema.TextContent.builder(reply.text()).build()),
                        reply.isError(),
                        reply.structured(),
                        null));
    }

    private static McpSchema.JSONRPCResponse error(McpSchema.JSONRPCRequest request, int code, String message) {
        return McpSchema.JSONRPCResponse.error(
                request.id(), new McpSchema.JSONRPCResponse.JSONRPCError(code, message, null));
    }
}
