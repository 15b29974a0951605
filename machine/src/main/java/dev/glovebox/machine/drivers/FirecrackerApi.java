package dev.glovebox.machine.drivers;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glovebox.machine.linux.ControlSocket;
import dev.glovebox.machine.linux.HostProcess;
import dev.glovebox.machine.protocol.Json;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A connection to one Firecracker's API. The JDK's HTTP client cannot use a Unix socket. */
final class FirecrackerApi implements AutoCloseable {
    static final String SOCKET = "/api.socket";

    private static final Pattern LENGTH = Pattern.compile("(?i)content-length: *(\\d{1,6})");

    private final ControlSocket socket;

    FirecrackerApi(HostProcess firecracker, Duration patience) throws IOException {
        this.socket = new ControlSocket(firecracker, SOCKET, patience);
    }

    void put(String path, Map<String, ?> body) throws IOException {
        call("PUT", path, body);
    }

    void call(String method, String path, Map<String, ?> body) throws IOException {
        byte[] json = Json.write(body);
        socket.send("%s %s HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
                .formatted(method, path, json.length)
                .getBytes(UTF_8));
        socket.send(json);
        String status = socket.readLine();
        int length = 0;
        for (String header = socket.readLine(); !header.isEmpty(); header = socket.readLine()) {
            Matcher matcher = LENGTH.matcher(header);
            length = matcher.matches() ? Integer.parseInt(matcher.group(1)) : length;
        }
        byte[] reply = socket.read(length);
        if (!status.matches("HTTP/1\\.[01] 204.*")) {
            throw new IOException("Firecracker refused %s %s: %s"
                    .formatted(
                            method,
                            path,
                            Json.read(reply, JsonNode.class)
                                    .path("fault_message")
                                    .asText(status)));
        }
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
