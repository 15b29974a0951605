package dev.glovebox.client;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.net.http.HttpRequest;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A running sandbox. Closing deletes it. */
public final class RemoteSandbox implements Closeable {
    private final GloveboxClient client;
    private final String name;
    private final String session;
    private final String directory;
    private final Duration timeout;

    RemoteSandbox(GloveboxClient client, JsonNode created) {
        this.client = client;
        this.name = created.at("/sandbox/name").asText();
        this.session = "/v2/sandboxes/sessions/" + created.at("/session/id").asText();
        this.directory = created.at("/session/cwd").asText();
        this.timeout = Duration.ofMillis(created.at("/session/timeout").asLong());
    }

    public String name() {
        return name;
    }

    /** Where commands start, and relative paths too. */
    public String directory() {
        return directory;
    }

    /** The session's timeout when it began. */
    public Duration timeout() {
        return timeout;
    }

    public void extendTimeout(Duration extension) throws IOException, InterruptedException {
        client.post(
                session + "/extend-timeout",
                GloveboxClient.JSON.createObjectNode().put("duration", extension.toMillis()));
    }

    /** @param timeout null for none but the session's */
    public RemoteCommand start(List<String> line, boolean withStdin, @Nullable Duration timeout)
            throws IOException, InterruptedException {
        ObjectNode body = GloveboxClient.JSON
                .createObjectNode()
                .put("command", line.get(0))
                .put("attachStdin", withStdin)
                .put("wait", true)
                .put("logs", true);
        line.subList(1, line.size()).forEach(body.putArray("args")::add);
        if (timeout != null) {
            body.put("timeout", timeout.toMillis());
        }
        return new RemoteCommand(client, session + "/cmd", body);
    }

    /** Unpacks a tar archive, gzipped or not, whose names start at the root directory. */
    public void unpack(InputStream archive) throws IOException, InterruptedException {
        client.json(client.request(session + "/fs/write")
                .header("x-cwd", "/")
                .POST(HttpRequest.BodyPublishers.ofInputStream(() -> archive)));
    }

    public InputStream read(String path) throws IOException, InterruptedException {
        return client.stream(client.request(
                session + "/fs/read", GloveboxClient.JSON.createObjectNode().put("path", path)));
    }

    @Override
    public void close() throws IOException {
        try {
            client.json(client.request("/v2/sandboxes/" + name)
                    .timeout(Duration.ofMinutes(2))
                    .DELETE());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException();
        }
    }
}
