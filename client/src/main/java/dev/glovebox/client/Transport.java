package dev.glovebox.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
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
import java.net.http.WebSocket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.ExecutionException;
import java.util.function.Consumer;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/** Sends requests, and repeats those that cannot take effect twice: reads, and those that carry an idempotency key. An upload is sent once. */
final class Transport {
    private static final int MAX_REPLY_BYTES = 32 * 1024 * 1024;
    private static final int ATTEMPTS = 4;
    private static final Duration FIRST_PAUSE = Duration.ofMillis(100);
    private static final Duration LONGEST_PAUSE = Duration.ofSeconds(20);
    private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(20);

    private final String base;
    private final String token;
    private final @Nullable SSLContext tls;
    private @Nullable HttpClient http;

    Transport(URI server, String token, @Nullable SSLContext tls) {
        this.base = server.toString().replaceFirst("/+$", "");
        this.token = token;
        this.tls = tls;
    }

    static String encode(String text) {
        return URLEncoder.encode(text, UTF_8).replace("+", "%20");
    }

    JsonNode get(String path) throws IOException, InterruptedException {
        return json(repeatable(request(path)));
    }

    JsonNode change(String method, String path, @Nullable JsonNode body) throws IOException, InterruptedException {
        return json(once(request(method, path, body)));
    }

    JsonNode upload(HttpRequest.Builder request, InputStream body) throws IOException, InterruptedException {
        return json(successful(exchange(request.POST(HttpRequest.BodyPublishers.ofInputStream(() -> body)))));
    }

    /** Follows a listing's cursor. */
    List<JsonNode> all(String pathWithQuery, String key) throws IOException, InterruptedException {
        List<JsonNode> items = new ArrayList<>();
        for (String cursor = ""; cursor != null; ) {
            JsonNode page = get(pathWithQuery + "&limit=100&cursor=" + encode(cursor));
            for (JsonNode item : page.path(key)) {
                items.add(item);
            }
            cursor = page.path("pagination").path("next").textValue();
        }
        return items;
    }

    HttpRequest.Builder request(String path) {
        return HttpRequest.newBuilder(URI.create(base + path)).header("Authorization", "Bearer " + token);
    }

    HttpRequest.Builder request(String method, String path, @Nullable JsonNode body) {
        return request(path)
                .header("Content-Type", "application/json")
                .method(method, HttpRequest.BodyPublishers.ofString(body == null ? "" : body.toString()));
    }

    /** For a request that has an effect. */
    HttpResponse<InputStream> once(HttpRequest.Builder request) throws IOException, InterruptedException {
        return repeatable(request.header("Idempotency-Key", UUID.randomUUID().toString()));
    }

    HttpResponse<InputStream> repeatable(HttpRequest.Builder request) throws IOException, InterruptedException {
        for (int attempt = 1; ; attempt++) {
            long pause = FIRST_PAUSE.toMillis() << attempt;
            try {
                HttpResponse<InputStream> response = exchange(request);
                int status = response.statusCode();
                String wait = response.headers().firstValue("Retry-After").orElse("");
                pause = wait.matches("\\d{1,9}") ? Long.parseLong(wait) * 1000 : pause;
                if (attempt == ATTEMPTS
                        || pause > LONGEST_PAUSE.toMillis()
                        || (status != 429 && (status < 502 || status > 504))) {
                    return successful(response);
                }
                response.body().close();
            } catch (GloveboxException.Unreachable e) {
                if (attempt == ATTEMPTS) {
                    throw e;
                }
            }
            Thread.sleep(pause);
        }
    }

    HttpResponse<InputStream> exchange(HttpRequest.Builder request) throws IOException, InterruptedException {
        try {
            return http().send(request.build(), HttpResponse.BodyHandlers.ofInputStream());
        } catch (IOException e) {
            throw unreachable(e);
        }
    }

    WebSocket socket(String path, WebSocket.Listener listener) throws IOException, InterruptedException {
        try {
            return http().newWebSocketBuilder()
                    .connectTimeout(CONNECT_TIMEOUT)
                    .buildAsync(URI.create(base.replaceFirst("^http", "ws") + path), listener)
                    .get();
        } catch (ExecutionException e) {
            throw unreachable(requireNonNullElse(e.getCause(), e));
        }
    }

    static HttpResponse<InputStream> successful(HttpResponse<InputStream> response) throws IOException {
        if (response.statusCode() / 100 != 2) {
            throw refusal(response, lenient(response));
        }
        return response;
    }

    static GloveboxException refusal(HttpResponse<?> response, JsonNode body) {
        return GloveboxException.of(
                response.statusCode(),
                body,
                response.headers().firstValue("X-Request-Id").orElse(""));
    }

    static JsonNode json(HttpResponse<InputStream> response) throws IOException {
        try (InputStream body = response.body()) {
            return Trees.read(body.readNBytes(MAX_REPLY_BYTES));
        }
    }

    static JsonNode lenient(HttpResponse<InputStream> response) throws IOException {
        try {
            return json(response);
        } catch (JsonProcessingException notOurs) {
            return MissingNode.getInstance();
        }
    }

    static void readLines(HttpResponse<InputStream> response, Consumer<JsonNode> reader) throws IOException {
        try (BufferedReader lines = new BufferedReader(new InputStreamReader(response.body(), UTF_8))) {
            for (String line; (line = lines.readLine()) != null; ) {
                if (!line.isBlank()) {
                    reader.accept(Trees.read(line));
                }
            }
        }
    }

    private GloveboxException unreachable(Throwable cause) {
        return new GloveboxException.Unreachable(
                "cannot reach " + base + ": "
                        + (cause instanceof ConnectException || cause.getMessage() == null
                                ? "nothing answers there"
                                : cause.getMessage()),
                cause);
    }

    private synchronized HttpClient http() {
        if (http == null) {
            HttpClient.Builder builder =
                    HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).connectTimeout(CONNECT_TIMEOUT);
            http = (tls == null ? builder : builder.sslContext(tls)).build();
        }
        return http;
    }
}
