package dev.glovebox.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.io.InputStream;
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
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/** Sends requests, and repeats those that cannot take effect twice: reads, and those that carry an idempotency key. An upload is sent once. */
final class Transport {

    private static final int ATTEMPTS = 4;
    private static final Duration FIRST_PAUSE = Duration.ofMillis(100);
    private static final Duration LONGEST_PAUSE = Duration.ofSeconds(20);
    private static final Duration RATE_WINDOW = Duration.ofSeconds(61);
    private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(20);

    private interface Attempt {
        Response make() throws IOException, InterruptedException;
    }

    private final String base;
    private final String token;
    private final @Nullable SSLContext tls;

    private @Nullable HttpClient http;

    Transport(URI server, String token, @Nullable SSLContext tls) {
        this.tls = tls;
        this.base = server.toString().replaceFirst("/+$", "");
        if (token.chars().anyMatch(Character::isISOControl)) {
            throw new IllegalArgumentException("a token cannot have a line break or the like");
        }
        this.token = token;
    }

    static String encode(String text) {
        return URLEncoder.encode(text, UTF_8).replace("+", "%20");
    }

    JsonNode get(String path) throws IOException, InterruptedException {
        return repeat(() -> fetch(path), LONGEST_PAUSE).json();
    }

    JsonNode change(String method, String path, @Nullable JsonNode body) throws IOException, InterruptedException {
        return once(request(method, path, body)).json();
    }

    JsonNode upload(HttpRequest.Builder request, InputStream body) throws IOException, InterruptedException {
        return exchange(request.POST(HttpRequest.BodyPublishers.ofInputStream(() -> body)))
                .successful()
                .json();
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
    Response once(HttpRequest.Builder request) throws IOException, InterruptedException {
        return repeatable(request.header("Idempotency-Key", UUID.randomUUID().toString()));
    }

    Response repeatable(HttpRequest.Builder request) throws IOException, InterruptedException {
        return repeat(() -> exchange(request), LONGEST_PAUSE);
    }

    /** For one of the many requests of a transfer, which waits out a limit on the rate. */
    Response patiently(HttpRequest.Builder request) throws IOException, InterruptedException {
        return repeat(() -> exchange(request), RATE_WINDOW);
    }

    private Response repeat(Attempt request, Duration longestPause) throws IOException, InterruptedException {
        for (int attempt = 1; ; attempt++) {
            long pause = FIRST_PAUSE.toMillis() << attempt;
            try {
                Response response = request.make();
                int status = response.status();
                String wait = response.header("Retry-After");
                pause = wait.matches("\\d{1,9}") ? Long.parseLong(wait) * 1000 : pause;
                if (attempt == ATTEMPTS
                        || pause > longestPause.toMillis()
                        || (status != 429 && (status < 502 || status > 504))) {
                    return response.successful();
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

    private Response fetch(String path) throws IOException, InterruptedException {
        URI url = URI.create(base + path);
        if (!LocalRead.serves(url)) {
            return exchange(request(path));
        }
        try {
            return LocalRead.get(url, token);
        } catch (IOException e) {
            throw unreachable(e);
        }
    }

    /** Java 17 has no way to. */
    synchronized void disconnect() {
        try {
            if (http != null) {
                HttpClient.class.getMethod("shutdownNow").invoke(http);
            }
        } catch (ReflectiveOperationException e) {
            // It ends when it is collected.
        }
        http = null;
    }

    Response exchange(HttpRequest.Builder request) throws IOException, InterruptedException {
        try {
            HttpResponse<InputStream> response =
                    http().send(request.build(), HttpResponse.BodyHandlers.ofInputStream());
            return new Response(
                    response.statusCode(),
                    name -> response.headers().firstValue(name).orElse(null),
                    response.body());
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
