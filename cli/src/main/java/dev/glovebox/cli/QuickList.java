package dev.glovebox.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import dev.glovebox.client.Endpoint;
import dev.glovebox.client.GloveboxClient;
import dev.glovebox.client.SandboxInfo;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** {@code glovebox ls} with no filter, which the launcher starts with a small AOT cache of its own. Reading options with picocli, or loading a JSON mapper, would take longer than all the rest. */
public final class QuickList {
    private QuickList() {}

    public static void main(String[] arguments) {
        int exitCode = 0;
        try {
            print(Connections.open(), arguments.length > 1);
        } catch (IOException | InterruptedException | RuntimeException e) {
            Glovebox.say(Glovebox.describe(e));
            exitCode = Api.exitCode(e);
        }
        Connections.closeAll();
        Runtime.getRuntime().halt(exitCode);
    }

    private static void print(GloveboxClient client, boolean json) throws IOException, InterruptedException {
        List<SandboxInfo> sandboxes = client.list();
        if (!json) {
            ListCommand.print(sandboxes, false);
            return;
        }

        try (JsonGenerator out = new JsonFactory()
                .createGenerator(new FileOutputStream(FileDescriptor.out))
                .disable(JsonGenerator.Feature.AUTO_CLOSE_TARGET)) {
            JsonParser tree = JsonNodeFactory.instance
                    .arrayNode()
                    .addAll(sandboxes.stream().map(SandboxInfo::json).toList())
                    .traverse();
            tree.nextToken();
            out.copyCurrentStructure(tree);
            out.writeRaw('\n');
        }
    }

    /** Run once by the build, under the JDK's recorder, against a stand-in for a server. */
    public static final class Rehearsal {
        private static final String REPLY = """
HTTP/1.1 200 OK\r
\r
{"sandboxes": [{"name": "a", "memory": 1, "createdAt": 1000000000000, "persistent": true, "tags": {"a": "b"}}]}""";

        private Rehearsal() {}

        public static void main(String[] arguments) throws IOException, InterruptedException {
            try (ServerSocket listener = new ServerSocket(0, 1, InetAddress.ofLiteral("127.0.0.1"))) {
                Map<String, String> environment = new HashMap<>(System.getenv());
                environment.putAll(Map.of(
                        "GLOVEBOX_URL",
                        "http://127.0.0.1:" + listener.getLocalPort(),
                        "GLOVEBOX_TOKEN",
                        "none",
                        "GLOVEBOX_CA_FILE",
                        ""));
                for (boolean json : List.of(false, true)) {
                    Thread.ofPlatform().daemon().start(() -> answer(listener));
                    print(Connections.open(Endpoint.from(environment).orElseThrow()), json);
                }
                Connections.closeAll();
            }
        }

        private static void answer(ServerSocket listener) {
            try (Socket socket = listener.accept()) {
                socket.getOutputStream().write(REPLY.getBytes(UTF_8));
                socket.shutdownOutput();
                socket.getInputStream().readAllBytes();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }
}
