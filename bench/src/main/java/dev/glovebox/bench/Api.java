package dev.glovebox.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The public HTTP API, by a client that takes little of the CPU that it shares with the server. */
record Api(String url, String token) {
    static final JsonMapper JSON = new JsonMapper();

    /** A sandbox with its session. */
    record Box(Api api, String name, String path) {
        /** Fails unless it exits with 0. */
        Box run(String... line) throws IOException {
            JsonNode last = api.call("POST", path + "/cmd", command(true, line));
            if (last.at("/command/exitCode").asInt(-1) != 0) {
                throw new IOException(String.join(" ", line) + " gave " + last);
            }
            return this;
        }

        void detach(String... line) throws IOException {
            api.call("POST", path + "/cmd", command(false, line));
        }

        /** Returns how many bytes the stream of its output had. */
        long drain(String... line) throws IOException {
            return api.drain(path + "/cmd?logs=true", command(true, line));
        }

        long download(String file) throws IOException {
            return api.drain(path + "/fs/read", Map.of("path", file));
        }

        void unpack(Path tar) throws IOException {
            api.upload(path + "/fs/write", tar);
        }

        JsonNode post(String action) throws IOException {
            return api.call("POST", path + "/" + action, Map.of());
        }

        Box fork(Map<String, ?> body) throws IOException {
            return api.box(api.call("POST", "/v2/sandboxes/" + name + "/fork", body));
        }

        Box resume() throws IOException {
            return api.box(api.get("/v2/sandboxes/" + name + "?resume=true"));
        }

        void delete() throws IOException {
            api.call("DELETE", "/v2/sandboxes/" + name + "?deleteOrphanSnapshots=true", Map.of());
        }

        private static Map<String, ?> command(boolean wait, String... line) {
            return Map.of("command", line[0], "args", List.of(line).subList(1, line.length), "wait", wait);
        }
    }

    /** With the defaults, but for an hour. */
    Box create() throws IOException {
        return create(Map.of());
    }

    Box create(Map<String, ?> settings) throws IOException {
        Map<String, Object> body = new HashMap<>(settings);
        body.put("timeout", Duration.ofHours(1).toMillis());
        return box(call("POST", "/v3/sandboxes", body));
    }

    JsonNode get(String path) throws IOException {
        return last(open("GET", path));
    }

    /** Returns the reply's last record. */
    JsonNode call(String method, String path, Map<String, ?> body) throws IOException {
        return last(send(method, path, body));
    }

    void upload(String path, Path file) throws IOException {
        HttpURLConnection connection = open("POST", path);
        connection.setFixedLengthStreamingMode(Files.size(file));
        connection.setDoOutput(true);
        try (InputStream in = Files.newInputStream(file);
                OutputStream out = connection.getOutputStream()) {
            TransferBench.copy(in, out);
        }
        last(connection);
    }

    /** Returns once the pool has all that it wants. */
    void awaitPool() throws IOException, InterruptedException {
        while (metric("glovebox_pool_sandboxes{state=\"missing\"}") > 0) {
            Thread.sleep(100);
        }
        Lab.settle();
    }

    long poolHits() throws IOException {
        return (long) metric("glovebox_pool_requests_total{outcome=\"hit\"}");
    }

    double metric(String name) throws IOException {
        return text(open("GET", "/metrics"))
                .lines()
                .filter(line -> line.startsWith(name + " "))
                .mapToDouble(line -> Double.parseDouble(line.substring(name.length())))
                .findFirst()
                .orElseThrow();
    }

    private Box box(JsonNode reply) {
        return new Box(
                this,
                reply.at("/sandbox/name").asText(),
                "/v2/sandboxes/sessions/" + reply.at("/session/id").asText());
    }

    private long drain(String path, Map<String, ?> body) throws IOException {
        try (InputStream in = body(send("POST", path, body))) {
            return TransferBench.copy(in, OutputStream.nullOutputStream());
        }
    }

    private HttpURLConnection open(String method, String path) throws IOException {
        HttpURLConnection connection =
                (HttpURLConnection) URI.create(url + path).toURL().openConnection();
        connection.setRequestMethod(method);
        connection.setRequestProperty("Authorization", "Bearer " + token);
        connection.setRequestProperty("Content-Type", "application/json");
        return connection;
    }

    private HttpURLConnection send(String method, String path, Map<String, ?> body) throws IOException {
        HttpURLConnection connection = open(method, path);
        connection.setDoOutput(true);
        try (OutputStream out = connection.getOutputStream()) {
            out.write(JSON.writeValueAsBytes(body));
        }
        return connection;
    }

    private static JsonNode last(HttpURLConnection connection) throws IOException {
        String text = text(connection).strip();
        return JSON.readTree(text.substring(text.lastIndexOf('\n') + 1));
    }

    private static String text(HttpURLConnection connection) throws IOException {
        try (InputStream in = body(connection)) {
            return new String(in.readAllBytes(), UTF_8);
        }
    }

    private static InputStream body(HttpURLConnection connection) throws IOException {
        if (connection.getResponseCode() != 200) {
            throw new IOException(connection.getURL().getPath() + " gave "
                    + new String(connection.getErrorStream().readAllBytes(), UTF_8));
        }
        return connection.getInputStream();
    }
}
