package dev.glovebox.server;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glovebox.workers.Json;
import io.modelcontextprotocol.json.schema.JsonSchemaValidator;
import io.modelcontextprotocol.modern.McpSchema;
import io.modelcontextprotocol.modern.server.McpRequestContext;
import io.modelcontextprotocol.modern.server.McpServer;
import io.modelcontextprotocol.modern.server.McpSyncResponse;
import io.modelcontextprotocol.modern.server.feature.McpSyncTool;
import io.modelcontextprotocol.modern.server.feature.McpSyncToolRepository;
import io.modelcontextprotocol.modern.server.feature.ToolsFeature;
import io.modelcontextprotocol.modern.server.feature.ToolsPage;
import io.modelcontextprotocol.modern.server.transport.HttpServletMcpTransport;
import jakarta.servlet.http.HttpServlet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** MCP of 2026-07-28. */
final class McpStateless implements McpSyncToolRepository {
    /** Each tool checks its own input, within a budget that the SDK's validator does not have. */
    private static final JsonSchemaValidator LEFT_TO_THE_TOOL =
            (_, _) -> JsonSchemaValidator.ValidationResponse.asValid("");

    static HttpServlet transport() {
        McpServer server = McpServer.builder()
                .serverInfo(
                        McpSchema.Implementation.builder(Mcp.NAME, Mcp.VERSION).build())
                .jsonMapper(Mcp.JSON)
                .feature(ToolsFeature.ofSync(
                        new McpStateless(), Mcp.JSON, LEFT_TO_THE_TOOL, 0, McpSchema.CacheScope.PRIVATE))
                .build();
        return HttpServletMcpTransport.builder(server)
                .jsonMapper(Mcp.JSON)
                .contextExtractor(Mcp::context)
                .maxRequestSize(Fields.MAX_BODY_BYTES)
                .httpHeaderValidator(_ -> {})
                .build();
    }

    @Override
    public ToolsPage list(McpRequestContext context, @Nullable String cursor) {
        WorkerTools.Listing page = Mcp.toolbox(context.transportContext()).list(requireNonNullElse(cursor, ""));
        return new ToolsPage(page.items().stream().map(McpStateless::definition).toList(), page.next(), null, null);
    }

    @Override
    public @Nullable McpSyncTool find(McpRequestContext context, String name) {
        return Mcp.toolbox(context.transportContext())
                .find(name)
                .map(tool -> McpSyncTool.of(
                        definition(tool.definition().deepCopy().without("outputSchema")), (_, request) -> {
                            AgentTool.Reply reply = Mcp.call(tool, request.arguments());
                            return McpSyncResponse.result(new McpSchema.CallToolResult(
                                    List.of(McpSchema.TextContent.builder(reply.text())
                                            .build()),
                                    reply.structured(),
                                    reply.isError(),
                                    "complete",
                                    null));
                        }))
                .orElse(null);
    }

    private static McpSchema.Tool definition(JsonNode json) {
        return Json.MAPPER.convertValue(json, McpSchema.Tool.class);
    }
}
