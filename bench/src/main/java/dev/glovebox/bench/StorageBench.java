package dev.glovebox.bench;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.Map;

/** Whether the size of a snapshot, or its long history, slows what starts from it. */
final class StorageBench {
    private static final int ROUNDS = 20;
    private static final int HISTORY = 200;
    private static final double TARGET = 1.3;
    private static final String FILL = """
            import os
            for folder in range(500):
                os.mkdir(f'd{folder}')
                for file in range(100):
                    with open(f'd{folder}/{file}', 'wb') as out: out.write(os.urandom(21475))""";

    private final HttpClient http =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private final JsonMapper json = new JsonMapper();
    private final String url;
    private final String token;

    StorageBench(String url, String token) {
        this.url = url;
        this.token = token;
    }

    List<Row> run() throws IOException, InterruptedException {
        for (String name : List.of("empty", "large", "aged")) {
            JsonNode session = call("POST", "/v3/sandboxes", Map.of("name", name, "timeout", 1_800_000));
            exec(session, name.equals("large") ? List.of("python3", "-c", FILL) : List.of("true"));
            stop(session);
        }
        for (int round = 0; round < HISTORY; round++) {
            JsonNode session = resume("aged");
            exec(session, List.of("sh", "-c", "head -c 100k /dev/urandom > f" + round % 50));
            stop(session);
        }
        Row resume = new Row("resume + true: 1 GiB in 50,000 files", "the same, empty", TARGET);
        Row fork = new Row("fork + true: 1 GiB in 50,000 files", "the same, empty", TARGET);
        Row aged = new Row(
                "resume + true, after " + HISTORY + " stops and resumes", resume.theirs(), "the same, empty", TARGET);
        for (int round = 0; round < ROUNDS; round++) {
            timeResume(resume.ours(), "large");
            timeResume(resume.theirs(), "empty");
            timeResume(aged.ours(), "aged");
            timeFork(fork.ours(), "large");
            timeFork(fork.theirs(), "empty");
        }
        return List.of(resume, fork, aged);
    }

    private void timeResume(Samples samples, String name) throws IOException, InterruptedException {
        samples.time(() -> exec(resume(name), List.of("true")));
        stop(resume(name));
        Bench.settle();
    }

    private void timeFork(Samples samples, String name) throws IOException, InterruptedException {
        samples.time(
                () -> exec(call("POST", "/v2/sandboxes/" + name + "/fork", Map.of("name", "fork")), List.of("true")));
        call("DELETE", "/v2/sandboxes/fork", Map.of());
        Bench.settle();
    }

    private JsonNode resume(String name) throws IOException, InterruptedException {
        return call("GET", "/v2/sandboxes/" + name + "?resume=true", Map.of());
    }

    private void stop(JsonNode session) throws IOException, InterruptedException {
        call("POST", path(session) + "/stop", Map.of());
    }

    private void exec(JsonNode session, List<String> line) throws IOException, InterruptedException {
        JsonNode last = call(
                "POST",
                path(session) + "/cmd",
                Map.of("command", line.getFirst(), "args", line.subList(1, line.size()), "wait", true));
        if (last.at("/command/exitCode").asInt(-1) != 0) {
            throw new IOException(line.getFirst() + " gave " + last);
        }
    }

    private static String path(JsonNode session) {
        return "/v2/sandboxes/sessions/" + session.at("/session/id").asText();
    }

    /** Returns the reply's last record. */
    private JsonNode call(String method, String path, Map<String, ?> body) throws IOException, InterruptedException {
        HttpResponse<String> reply = http.send(
                HttpRequest.newBuilder(URI.create(url + path))
                        .header("Authorization", "Bearer " + token)
                        .method(method, HttpRequest.BodyPublishers.ofString(json.writeValueAsString(body)))
                        .build(),
                HttpResponse.BodyHandlers.ofString());
        if (reply.statusCode() != 200) {
            throw new IOException(path + " gave " + reply.body());
        }
        return json.readTree(reply.body().strip().lines().toList().getLast());
    }
}
