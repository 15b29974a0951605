package dev.glovebox.client;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.http.HttpRequest;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/**
 * A connection to a Glovebox server, for one project. Any number of threads may share it.
 *
 * <pre>{@code
 * GloveboxClient client = GloveboxClient.fromEnvironment();
 * try (RemoteSandbox sandbox = client.create(new SandboxOptions().persistent(false))) {
 *     System.out.print(sandbox.run("node", "-v").stdout());
 * }
 * }</pre>
 *
 * <p>A request is tried four times if the server cannot be reached, or answers 429 or 502 to 504. One that has an effect carries an idempotency key, so that it takes effect once at most. Uploads are not repeated. A refusal is a {@link GloveboxException}.
 */
public final class GloveboxClient {
    private static final String SANDBOXES = "/v2/sandboxes";

    private final Transport transport;

    /** Trusts what the context does, or with null the JDK's certificate authorities. */
    public GloveboxClient(URI server, String token, @Nullable SSLContext tls) {
        this.transport = new Transport(server, token, tls);
    }

    /** Uses {@code GLOVEBOX_URL}, {@code GLOVEBOX_TOKEN} and, if it is set, {@code GLOVEBOX_CA_FILE}. */
    public static GloveboxClient fromEnvironment() throws IOException {
        return Endpoint.required().client();
    }

    /** Starts a sandbox. Closing it deletes it. */
    public RemoteSandbox create(SandboxOptions options) throws IOException, InterruptedException {
        return new RemoteSandbox(transport, transport.change("POST", "/v3/sandboxes", options.json()), true);
    }

    /** Starts a sandbox from the current snapshot of another, with its settings under these. Closing it deletes it. */
    public RemoteSandbox fork(String source, SandboxOptions options) throws IOException, InterruptedException {
        return new RemoteSandbox(transport, transport.change("POST", path(source) + "/fork", options.json()), true);
    }

    /** Clones a running sandbox with its programs and their memory, and lets it carry on. Closing the clone deletes it. */
    public RemoteSandbox forkLive(String source, SandboxOptions options) throws IOException, InterruptedException {
        return new RemoteSandbox(
                transport,
                transport.change("POST", path(source) + "/fork", options.json().put("live", true)),
                true);
    }

    /** Makes that many clones of one instant, or none. Their names are the one in the options with -1, -2 and so on. */
    public List<RemoteSandbox> forkLive(String source, SandboxOptions options, int count)
            throws IOException, InterruptedException {
        return transport
                .change(
                        "POST",
                        path(source) + "/fork",
                        options.json().put("live", true).put("count", count))
                .path("forks")
                .valueStream()
                .map(fork -> new RemoteSandbox(transport, fork, true))
                .toList();
    }

    /** Looks a sandbox up, whether or not it runs. */
    public RemoteSandbox get(String name) throws IOException, InterruptedException {
        return new RemoteSandbox(transport, transport.get(path(name)), false);
    }

    /** Looks a sandbox up, and wakes its session if that is paused, or starts one if it has none. */
    public RemoteSandbox resume(String name) throws IOException, InterruptedException {
        return new RemoteSandbox(transport, transport.get(path(name) + "?resume=true"), false);
    }

    /** Resumes the sandbox with that name, or else creates it. Closing it does nothing. */
    public RemoteSandbox getOrCreate(String name, SandboxOptions options) throws IOException, InterruptedException {
        try {
            return resume(name);
        } catch (GloveboxException.NotFound absent) {
            try {
                return new RemoteSandbox(
                        transport,
                        transport.change("POST", "/v3/sandboxes", options.json().put("name", name)),
                        false);
            } catch (GloveboxException.Conflict e) {
                if (!e.code().equals("sandbox_already_exists")) {
                    throw e;
                }
                return resume(name);
            }
        }
    }

    /** Lists the project's sandboxes, newest first. */
    public List<SandboxInfo> list() throws IOException, InterruptedException {
        return list(Map.of());
    }

    /** Lists those that pass the API's filters: {@code status}, {@code namePrefix}, and {@code tags} as key:value. */
    public List<SandboxInfo> list(Map<String, String> filters) throws IOException, InterruptedException {
        return transport.all(SANDBOXES + query(filters), "sandboxes").stream()
                .map(SandboxInfo::of)
                .toList();
    }

    /** Returns the project's snapshots. */
    public Snapshots snapshots() {
        return new Snapshots(transport);
    }

    /** Returns the project's drives. */
    public Drives drives() {
        return new Drives(transport);
    }

    /** Names a worker, which need not exist yet. */
    public RemoteWorker worker(String name) {
        return new RemoteWorker(transport, name);
    }

    /** Reports usage and cost. The API's parameters are {@code by}, {@code from}, {@code to} and the prices. */
    public JsonNode usage(Map<String, String> parameters) throws IOException, InterruptedException {
        return transport.get("/v1/usage" + query(parameters));
    }

    /** Starts a sandbox with no network, which keeps nothing. A null image means the default. */
    public RemoteSandbox createEphemeral(@Nullable String image, Map<String, String> environment)
            throws IOException, InterruptedException {
        return createEphemeral(image, environment, "{\"mode\":\"deny-all\"}");
    }

    /** Does the same with a network policy, as JSON in any form that the API takes. */
    public RemoteSandbox createEphemeral(@Nullable String image, Map<String, String> environment, String networkPolicy)
            throws IOException, InterruptedException {
        SandboxOptions options = new SandboxOptions().persistent(false).policy(NetworkPolicy.parse(networkPolicy));
        environment.forEach(options::env);
        return create(image == null ? options : options.image(image));
    }

    /** Gives each record of a sandbox's audit trail to the reader, oldest first, and if asked goes on until the sandbox is deleted. */
    public void readAudit(String name, boolean follow, Consumer<JsonNode> reader)
            throws IOException, InterruptedException {
        readLines(path(name) + "/audit?follow=" + follow, reader);
    }

    /** Calls any route that takes and gives JSON. */
    public JsonNode send(String method, String path, @Nullable JsonNode body) throws IOException, InterruptedException {
        return method.equals("GET") ? transport.get(path) : transport.change(method, path, body);
    }

    /** Streams the body of any route. */
    public InputStream open(String path) throws IOException, InterruptedException {
        return transport.repeatable(transport.request(path)).body();
    }

    /** Reads any route that gives lines of JSON. */
    public void readLines(String path, Consumer<JsonNode> reader) throws IOException, InterruptedException {
        transport.repeatable(transport.request(path)).readLines(reader);
    }

    /** Posts to a route that builds or runs a worker, passes its logs on as they come, and returns its outcome. */
    public JsonNode follow(String path, InputStream body, Consumer<String> logs)
            throws IOException, InterruptedException {
        List<JsonNode> outcomes = new ArrayList<>();
        transport
                .exchange(transport
                        .request(path)
                        .header("Accept", "application/x-ndjson")
                        .POST(HttpRequest.BodyPublishers.ofInputStream(() -> body)))
                .successful()
                .readLines(line -> {
                    if (line.has("log")) {
                        logs.accept(line.path("log").asText());
                    } else {
                        outcomes.add(line);
                    }
                });
        if (outcomes.isEmpty()) {
            throw new GloveboxException.Unreachable("the connection ended before the outcome came", null);
        }
        return outcomes.get(0);
    }

    /** Sends one MCP message. Returns the answer, which may be an error of MCP's own, unless there is none. */
    public Optional<JsonNode> mcp(String query, JsonNode message, Map<String, String> headers)
            throws IOException, InterruptedException {
        HttpRequest.Builder request = transport
                .request("POST", "/mcp" + query, message)
                .header("Accept", "application/json, text/event-stream");
        headers.forEach(request::header);
        Response response = transport.exchange(request);
        JsonNode answer = response.lenient();
        if (answer.has("jsonrpc") || response.status() / 100 == 2) {
            return Optional.of(answer).filter(JsonNode::isObject);
        }
        throw response.refusal(answer);
    }

    /** Returns the id of the snapshot that the sandbox would resume from. */
    public String currentSnapshotOf(String name) throws IOException, InterruptedException {
        String id = get(name).info().currentSnapshotId();
        if (id == null) {
            throw new GloveboxException(
                    "snapshot_not_found", "sandbox '" + name + "' has no snapshot yet; stop it first");
        }
        return id;
    }

    /** Streams a snapshot with its image. The stream fails, and does not just end, if the server cannot finish it. */
    public InputStream exportSnapshot(String id) throws IOException, InterruptedException {
        return open(SANDBOXES + "/snapshots/" + Transport.encode(id) + "/export");
    }

    /** Makes a snapshot of such an archive, and returns its id. */
    public String importSnapshot(InputStream archive) throws IOException, InterruptedException {
        return transport
                .upload(transport.request(SANDBOXES + "/snapshots/import"), archive)
                .at("/snapshot/id")
                .asText();
    }

    /** Takes an OCI layout or what {@code docker save} writes, and returns the image's full name. */
    public String importImage(String name, InputStream archive) throws IOException, InterruptedException {
        return transport
                .upload(transport.request("/v1/images?name=" + Transport.encode(name)), archive)
                .at("/image/name")
                .asText();
    }

    /** Removes a custom image. Its sandboxes keep their files. */
    public void deleteImage(String name) throws IOException, InterruptedException {
        transport.change("DELETE", "/v1/images?name=" + Transport.encode(name), null);
    }

    /** Ends its calls in progress, and the threads that served them, on Java 21 and later. It can still be used. */
    public void disconnect() {
        transport.disconnect();
    }

    /** These would lead to other routes. */
    private static String path(String name) throws GloveboxException {
        if (name.matches("\\.*|sessions|snapshots|drives")) {
            throw new GloveboxException("bad_request", "no sandbox can be named '" + name + "'");
        }
        return SANDBOXES + "/" + Transport.encode(name);
    }

    private static String query(Map<String, String> parameters) {
        return parameters.entrySet().stream()
                .map(each -> Transport.encode(each.getKey()) + "=" + Transport.encode(each.getValue()))
                .collect(Collectors.joining("&", "?", ""));
    }
}
