package dev.glovebox.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.NullNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.client.GloveboxClient;
import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Base64;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Passes each line to the server's /mcp, which keeps no session, and each answer back. */
@Command(
        name = "mcp",
        description = "Serve MCP on stdio, with the tools of the server in GLOVEBOX_URL and GLOVEBOX_TOKEN.")
final class McpCommand implements Callable<Integer> {
    private static final JsonMapper JSON = new JsonMapper();
    private static final int MAX_LINE_BYTES = 2 * 1024 * 1024;
    private static final int PARSE_ERROR = -32700;
    private static final int INTERNAL_ERROR = -32603;

    enum Disclosure {
        FULL,
        PROGRESSIVE
    }

    @Option(
            names = "--disclosure",
            paramLabel = "MODE",
            description = "full, or progressive to list only tools that find the others. Default: full.")
    private Disclosure disclosure = Disclosure.FULL;

    @Option(names = "--worker", paramLabel = "NAME", description = "Only this worker's tools, under their bare keys.")
    private @Nullable String worker;

    @Option(names = "--user", paramLabel = "USER", description = "Make every call for this end user.")
    private @Nullable String user;

    @Override
    public Integer call() throws IOException, InterruptedException {
        GloveboxClient client = Connections.open();
        InputStream in = new BufferedInputStream(System.in);
        // Closing it waits for the calls in progress.
        try (ExecutorService calls = Executors.newVirtualThreadPerTaskExecutor()) {
            for (byte[] line; (line = readLine(in)) != null; ) {
                try {
                    JsonNode message = JSON.readTree(line);
                    if (!message.isMissingNode()) {
                        calls.execute(() -> pass(client, message));
                    }
                } catch (JsonProcessingException e) {
                    fail(
                            NullNode.getInstance(),
                            PARSE_ERROR,
                            "the line is not JSON, or has more than " + MAX_LINE_BYTES + " bytes");
                }
            }
        }
        return 0;
    }

    private void pass(GloveboxClient client, JsonNode message) {
        Map<String, String> headers = new HashMap<>();
        JsonNode version = message.path("params").path("_meta").path("io.modelcontextprotocol/protocolVersion");
        if (version.isTextual()) {
            headers.putAll(Map.of(
                    "MCP-Protocol-Version",
                    version.asText(),
                    "Mcp-Method",
                    message.path("method").asText()));
            if (message.path("params").has("name")) {
                headers.put(
                        "Mcp-Name",
                        "=?base64?"
                                + Base64.getEncoder()
                                        .encodeToString(message.at("/params/name")
                                                .asText()
                                                .getBytes(UTF_8))
                                + "?=");
            }
        }
        try {
            client.mcp(
                            Api.path(
                                    "?disclosure={}&worker={}&user={}",
                                    disclosure.name().toLowerCase(Locale.ROOT),
                                    worker,
                                    user),
                            message,
                            headers)
                    .filter(_ -> message.has("id") || !message.has("method"))
                    .ifPresent(McpCommand::write);
        } catch (IOException | InterruptedException | IllegalArgumentException e) {
            Glovebox.say(Glovebox.describe(e));
            if (message.has("id")) {
                fail(message.get("id"), INTERNAL_ERROR, Glovebox.describe(e));
            }
        }
    }

    private static void fail(JsonNode id, int code, String message) {
        ObjectNode reply = Api.object().put("jsonrpc", "2.0").set("id", id);
        write(reply.set("error", Api.object().put("code", code).put("message", message)));
    }

    private static synchronized void write(JsonNode message) {
        System.out.writeBytes((message + "\n").getBytes(UTF_8));
        System.out.flush();
    }

    /** One that is too long is cut, and so is not JSON. Null at the end. */
    private static byte @Nullable [] readLine(InputStream in) throws IOException {
        ByteArrayOutputStream line = new ByteArrayOutputStream();
        int next;
        while ((next = in.read()) >= 0 && next != '\n') {
            if (line.size() < MAX_LINE_BYTES) {
                line.write(next);
            }
        }
        return next < 0 && line.size() == 0 ? null : line.toByteArray();
    }
}
