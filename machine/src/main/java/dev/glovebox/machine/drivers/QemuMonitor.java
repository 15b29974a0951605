package dev.glovebox.machine.drivers;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glovebox.machine.linux.ControlSocket;
import dev.glovebox.machine.linux.HostProcess;
import dev.glovebox.machine.protocol.Json;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;

/** A conversation in QMP, QEMU's control protocol. */
final class QemuMonitor implements AutoCloseable {
    static final String DIRECTORY = "/control";
    static final String SOCKET = DIRECTORY + "/socket";

    static final Duration PATIENCE = Duration.ofMinutes(2);

    private final ControlSocket socket;
    private boolean greeted;

    QemuMonitor(HostProcess qemu) throws IOException {
        this.socket = new ControlSocket(qemu, SOCKET, PATIENCE);
    }

    JsonNode execute(String command, Map<String, ?> arguments) throws IOException {
        if (!greeted) {
            greeted = true;
            execute("qmp_capabilities", Map.of());
        }
        socket.send(Json.write(Map.of("execute", command, "arguments", arguments)));
        while (true) {
            JsonNode message = Json.read(socket.readLine().getBytes(UTF_8), JsonNode.class);
            if (message.has("error")) {
                throw new IOException("QEMU refused %s: %s"
                        .formatted(command, message.at("/error/desc").asText()));
            }
            if (message.has("return")) {
                return message.get("return");
            }
        }
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
