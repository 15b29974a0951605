package dev.glovebox.server;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.glovebox.sandboxes.ErrorCode;
import io.modelcontextprotocol.common.McpTransportContext;
import io.modelcontextprotocol.json.McpJsonMapper;
import io.modelcontextprotocol.json.jackson2.JacksonMcpJsonMapper;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import java.io.IOException;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Hands an MCP request to the official SDK's transport for its revision. Both are stateless, and are made on first use. */
final class Mcp {
    static final String NAME = "glovebox";
    static final String VERSION = requireNonNullElse(Mcp.class.getPackage().getImplementationVersion(), "1");
    static final McpJsonMapper JSON = new JacksonMcpJsonMapper(Fields.JSON);

    private static final String TOOLBOX = "dev.glovebox.toolbox";
    private static final HttpServlet STATELESS = McpStateless.transport();
    private static final HttpServlet INITIALIZED = McpInitialized.transport();

    private Mcp() {}

    static void serve(Call call, Toolbox toolbox) throws IOException {
        boolean initializes = call.header("MCP-Protocol-Version")
                .map(McpInitialized.VERSIONS::contains)
                .orElseGet(() -> call.header("Mcp-Method").orElse("initialize").equals("initialize"));
        call.handOver(initializes ? INITIALIZED : STATELESS, TOOLBOX, toolbox);
    }

    static McpTransportContext context(HttpServletRequest request) {
        return McpTransportContext.create(Map.of(TOOLBOX, request.getAttribute(TOOLBOX)));
    }

    static Toolbox toolbox(McpTransportContext context) {
        return (Toolbox) requireNonNull(context.get(TOOLBOX));
    }

    static AgentTool.Reply call(AgentTool tool, @Nullable Map<String, Object> arguments) {
        try {
            return tool.call(Fields.JSON.valueToTree(requireNonNullElse(arguments, Map.of())));
        } catch (IOException | InterruptedException | RuntimeException e) {
            LoggerFactory.getLogger(Mcp.class).error("a tool call failed", e);
            return AgentTool.Reply.error(Wire.object()
                    .put("code", Wire.label(ErrorCode.INTERNAL_ERROR))
                    .put("message", "the server failed; its log has the cause")
                    .put("retryable", false));
        }
    }
}
