package dev.glovebox.acceptance;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;

/** Plain HTTP to a server, so that tests see the wire and not a client's reading of it. */
record Api(String url, String token) {
    static final JsonMapper JSON = new JsonMapper();

    private static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    record Reply(int status, String body) {
        JsonNode ok() {
            assertThat(status).as(body).isEqualTo(200);
            return parse(body);
        }

        JsonNode created() {
            assertThat(status).as(body).isEqualTo(201);
            return parse(body);
        }

        /** Returns the message. */
        String refused(int expectedStatus, String code) {
            assertThat(status + " " + parse(body).at("/error/code").asText())
                    .as(body)
                    .isEqualTo(expectedStatus + " " + code);
            return parse(body).at("/error/message").asText();
        }
    }

    static JsonNode parse(String json) {
        try {
            return JSON.readTree(json);
        } catch (JsonProcessingException e) {
            throw new AssertionError(json, e);
        }
    }

    Api as(String otherToken) {
        return new Api(url, otherToken);
    }

    Box create() {
        return create(Map.of());
    }

    Box create(Map<String, ?> fields) {
        return new Box(this, post("/v3/sandboxes", fields).ok());
    }

    Box createFrom(String snapshotId) {
        return create(Map.of("source", Map.of("type", "snapshot", "snapshotId", snapshotId)));
    }

    /** Every page of the sandboxes, snapshots or drives. */
    List<JsonNode> all(String kind) {
        String path = "/v2/sandboxes" + (kind.equals("sandboxes") ? "" : "/" + kind) + "?limit=100&cursor=";
        return Stream.iterate(
                        get(path).ok(),
                        Objects::nonNull,
                        page -> page.at("/pagination/next").isNull()
                                ? null
                                : get(path + page.at("/pagination/next").asText())
                                        .ok())
                .flatMap(page -> page.path(kind).valueStream())
                .toList();
    }

    Reply get(String path) {
        return send("GET", path, "");
    }

    Reply post(String path, Object body) {
        return send("POST", path, body);
    }

    Reply delete(String path) {
        return send("DELETE", path, "");
    }

    /** A string is sent as it is, anything else as JSON. */
    Reply send(String method, String path, Object body) {
        return reply(request(method, path, body));
    }

    HttpRequest.Builder request(String method, String path, Object body) {
        return HttpRequest.newBuilder(URI.create(url + path))
                .header("Authorization", "Bearer " + token)
                .method(
                        method,
                        body instanceof HttpRequest.BodyPublisher publisher
                                ? publisher
                                : HttpRequest.BodyPublishers.ofString(
                                        body instanceof String text
                                                ? text
                                                : JSON.valueToTree(body).toString()));
    }

    Reply reply(HttpRequest.Builder request) {
        HttpResponse<String> response = exchange(request, HttpResponse.BodyHandlers.ofString());
        return new Reply(response.statusCode(), response.body());
    }

    <T> HttpResponse<T> exchange(HttpRequest.Builder request, HttpResponse.BodyHandler<T> handler) {
        try {
            return HTTP.send(request.build(), handler);
        } catch (IOException | InterruptedException e) {
            throw new AssertionError(e);
        }
    }
}
