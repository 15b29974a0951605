package dev.glovebox.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.net.ConnectException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/** A connection to a Glovebox server, for one project. It never repeats a request that has an effect. */
public final class GloveboxClient {
    static final JsonMapper JSON = new JsonMapper();
    static final String UNREACHABLE = "unreachable";

    private static final int MAX_REPLY_BYTES = 32 * 1024 * 1024;

    private final String base;
    private final String token;
    private final HttpClient http;

    /** @param tls what to trust; null for the JDK's certificate authorities */
    public GloveboxClient(URI server, String token, @Nullable SSLContext tls) {
        HttpClient.Builder builder =
                HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).connectTimeout(Duration.ofSeconds(20));
        this.base = server.toString().replaceFirst("/+$", "");
        this.token = token;
        this.http = (tls == null ? builder : builder.sslContext(tls)).build();
    }

    /**
     * Starts a sandbox with no network, which keeps nothing.
     *
     * @param image null for the default
     */
    public RemoteSandbox createEphemeral(@Nullable String image, Map<String, String> environment)
            throws IOException, InterruptedException {
        return createEphemeral(image, environment, "{\"mode\":\"deny-all\"}");
    }

    /** @param networkPolicy as JSON, in any form that the API takes */
    public RemoteSandbox createEphemeral(@Nullable String image, Map<String, String> environment, String networkPolicy)
            throws IOException, InterruptedException {
        ObjectNode body = JSON.createObjectNode().put("persistent", false).put("image", image);
        body.set("networkPolicy", JSON.readTree(networkPolicy));
        environment.forEach(body.putObject("env")::put);
        return new RemoteSandbox(this, post("/v3/sandboxes", body));
    }

    /**
     * Gives each record of a sandbox's audit trail to the reader, oldest first.
     *
     * @param follow whether to go on until the sandbox is deleted
     */
    public void readAudit(String name, boolean follow, Consumer<JsonNode> reader)
            throws IOException, InterruptedException {
        readLines("/v2/sandboxes/" + encode(name) + "/audit?follow=" + follow, reader);
    }

    /** Calls any route that takes and gives JSON. */
    public JsonNode send(String method, String path, @Nullable JsonNode body) throws IOException, InterruptedException {
        return json(request(path)
                .header("Content-Type", "application/json")
                .method(method, HttpRequest.BodyPublishers.ofString(body == null ? "" : body.toString())));
    }

    /** The body of any route. */
    public InputStream open(String path) throws IOException, InterruptedException {
        return stream(request(path));
    }

    /** For any route that gives lines of JSON. */
    public void readLines(String path, Consumer<JsonNode> reader) throws IOException, InterruptedException {
        readLines(request(path), reader);
    }

    /** Posts to a route that builds or runs a worker, and returns its outcome. */
    public JsonNode follow(String path, InputStream body, Consumer<String> logs)
            throws IOException, InterruptedException {
        List<JsonNode> outcomes = new ArrayList<>();
        readLines(
                request(path)
                        .header("Accept", "application/x-ndjson")
                        .POST(HttpRequest.BodyPublishers.ofInputStream(() -> body)),
                line -> {
                    if (line.has("log")) {
                        logs.accept(line.path("log").asText());
                    } else {
                        outcomes.add(line);
                    }
                });
        if (outcomes.isEmpty()) {
            throw new GloveboxException(UNREACHABLE, "the connection ended before the outcome came", null);
        }
        return outcomes.get(0);
    }

    /** Sends one MCP message. Returns the answer, which may be an error of MCP's own, unless there is none. */
    public Optional<JsonNode> mcp(String query, JsonNode message, Map<String, String> headers)
            throws IOException, InterruptedException {
        HttpRequest.Builder request =
                request("/mcp" + query, message).header("Accept", "application/json, text/event-stream");
        headers.forEach(request::header);
        HttpResponse<InputStream> response = exchange(request);
        JsonNode answer = lenient(response);
        if (answer.has("jsonrpc") || response.statusCode() / 100 == 2) {
            return Optional.of(answer).filter(JsonNode::isObject);
        }
        throw refusal(response, answer);
    }

    private void readLines(HttpRequest.Builder request, Consumer<JsonNode> reader)
            throws IOException, InterruptedException {
        try (InputStream body = stream(request);
                BufferedReader lines = new BufferedReader(new InputStreamReader(body, UTF_8))) {
            for (String line; (line = lines.readLine()) != null; ) {
                if (!line.isBlank()) {
                    reader.accept(JSON.readTree(line));
                }
            }
        }
    }

    /** The id of the snapshot that the sandbox would resume from. */
    public String currentSnapshotOf(String name) throws IOException, InterruptedException {
        JsonNode id = json(request("/v2/sandboxes/" + encode(name))).at("/sandbox/currentSnapshotId");
        if (!id.isTextual()) {
            throw new GloveboxException(
                    "snapshot_not_found", "sandbox '" + name + "' has no snapshot yet; stop it first", null);
        }
        return id.asText();
    }

    /** The stream fails, and does not just end, if the server cannot finish it. */
    public InputStream exportSnapshot(String id) throws IOException, InterruptedException {
        return stream(request("/v2/sandboxes/snapshots/" + encode(id) + "/export"));
    }

    /** Returns the new snapshot's id. */
    public String importSnapshot(InputStream archive) throws IOException, InterruptedException {
        return upload("/v2/sandboxes/snapshots/import", archive)
                .at("/snapshot/id")
                .asText();
    }

    /** Takes an OCI layout or what {@code docker save} writes, and returns the image's full name. */
    public String importImage(String name, InputStream archive) throws IOException, InterruptedException {
        return upload("/v1/images?name=" + encode(name), archive)
                .at("/image/name")
                .asText();
    }

    public void deleteImage(String name) throws IOException, InterruptedException {
        json(request("/v1/images?name=" + encode(name)).DELETE());
    }

    private JsonNode upload(String path, InputStream body) throws IOException, InterruptedException {
        return json(request(path).POST(HttpRequest.BodyPublishers.ofInputStream(() -> body)));
    }

    private static String encode(String text) {
        return URLEncoder.encode(text, UTF_8);
    }

    HttpRequest.Builder request(String path) {
        return HttpRequest.newBuilder(URI.create(base + path)).header("Authorization", "Bearer " + token);
    }

    HttpRequest.Builder request(String path, JsonNode body) {
        return request(path)
                .header("Content-Type", "application/json")
                .POST(HttpRequest.BodyPublishers.ofString(body.toString()));
    }

    JsonNode post(String path, JsonNode body) throws IOException, InterruptedException {
        return json(request(path, body));
    }

    JsonNode json(HttpRequest.Builder request) throws IOException, InterruptedException {
        try (InputStream body = stream(request)) {
            return JSON.readTree(body.readNBytes(MAX_REPLY_BYTES));
        }
    }

    InputStream stream(HttpRequest.Builder request) throws IOException, InterruptedException {
        HttpResponse<InputStream> response = exchange(request);
        if (response.statusCode() / 100 == 2) {
            return response.body();
        }
        throw refusal(response, lenient(response));
    }

    private HttpResponse<InputStream> exchange(HttpRequest.Builder request) throws IOException, InterruptedException {
        try {
            return http.send(request.build(), HttpResponse.BodyHandlers.ofInputStream());
        } catch (IOException e) {
            String reason =
                    e instanceof ConnectException || e.getMessage() == null ? "nothing answers there" : e.getMessage();
            throw new GloveboxException(UNREACHABLE, "cannot reach " + base + ": " + reason, e);
        }
    }

    private static JsonNode lenient(HttpResponse<InputStream> response) throws IOException {
        try (InputStream body = response.body()) {
            return JSON.readTree(body.readNBytes(MAX_REPLY_BYTES));
        } catch (JsonProcessingException notOurs) {
            return MissingNode.getInstance();
        }
    }

    private GloveboxException refusal(HttpResponse<?> response, JsonNode body) {
        JsonNode error = body.path("error");
        return new GloveboxException(
                error.path("code").asText("unknown"),
                error.path("message").asText(base + " answered " + response.statusCode()),
                null);
    }
}
