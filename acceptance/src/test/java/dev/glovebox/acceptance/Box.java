package dev.glovebox.acceptance;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.http.HttpRequest;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.zip.GZIPOutputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;

/** One session of a sandbox, as the API returned it. */
record Box(Api api, JsonNode json) {
    /** @param command the last command record; missing in a replay */
    record Run(JsonNode command, String out, String err) {
        static Run of(Api.Reply reply) {
            assertThat(reply.status()).as(reply.body()).isEqualTo(200);
            List<JsonNode> records = reply.body()
                    .lines()
                    .filter(line -> !line.isBlank())
                    .map(Api::parse)
                    .toList();
            Function<String, String> stream = name -> records.stream()
                    .filter(record -> record.path("stream").asText().equals(name))
                    .map(record -> record.path("data").asText())
                    .collect(Collectors.joining());
            return new Run(
                    records.isEmpty()
                            ? MissingNode.getInstance()
                            : records.getLast().path("command"),
                    stream.apply("stdout"),
                    stream.apply("stderr"));
        }

        int exitCode() {
            return command.required("exitCode").intValue();
        }

        String limit() {
            return command.path("limit").asText();
        }

        String succeeded() {
            assertThat(exitCode()).as("stdout: %s; stderr: %s", out, err).isZero();
            return out;
        }
    }

    String id() {
        return json.at("/session/id").asText();
    }

    String path() {
        return "/v2/sandboxes/sessions/" + id();
    }

    String sandboxPath() {
        return "/v2/sandboxes/" + json.at("/sandbox/name").asText();
    }

    JsonNode session() {
        return api.get(path()).ok().path("session");
    }

    Run sh(String script) {
        return sh(script, Map.of());
    }

    Run sh(String script, Map<String, ?> fields) {
        return Run.of(api.post(
                path() + "/cmd", command(script, fields).put("wait", true).put("logs", true)));
    }

    /** Returns the command's path. */
    String detach(String script, Map<String, ?> fields) {
        return path() + "/cmd/"
                + api.post(path() + "/cmd", command(script, fields))
                        .ok()
                        .at("/command/id")
                        .asText();
    }

    /** Waits for a detached command, and replays its output. */
    Run await(String command) {
        JsonNode finished = api.get(command + "?wait=true").ok().path("command");
        Run logs = Run.of(api.get(command + "/logs"));
        return new Run(finished, logs.out(), logs.err());
    }

    void awaitFile(String file) {
        Eventually.holds(() -> assertThat(read(file).status()).isEqualTo(200));
    }

    Api.Reply read(String file) {
        return api.post(path() + "/fs/read", Map.of("path", file));
    }

    Api.Reply upload(byte[] archive) {
        return api.reply(api.request("POST", path() + "/fs/write", HttpRequest.BodyPublishers.ofByteArray(archive))
                .header("x-cwd", "/"));
    }

    JsonNode stop() {
        return api.post(path() + "/stop", "").ok();
    }

    /** Returns its id. */
    String snapshot() {
        return api.post(path() + "/snapshot", "").created().at("/snapshot/id").asText();
    }

    Box fork() {
        return new Box(api, api.post(sandboxPath() + "/fork", "").ok());
    }

    List<Box> forkLive(int count) {
        return api.post(sandboxPath() + "/fork", Map.of("live", true, "count", count))
                .ok()
                .path("forks")
                .valueStream()
                .map(fork -> new Box(api, fork))
                .toList();
    }

    void pause() {
        assertThat(api.post(path() + "/pause", "").ok().at("/session/paused").asBoolean())
                .isTrue();
    }

    boolean isPaused() {
        return session().path("paused").asBoolean();
    }

    long billedMillis() {
        api.get("/v1/usage").ok();
        return api.get(sandboxPath()).ok().at("/sandbox/totalDurationMs").longValue();
    }

    Box resume() {
        return new Box(api, api.get(sandboxPath() + "?resume=true").ok());
    }

    static ObjectNode command(String script, Map<String, ?> fields) {
        ObjectNode body = Api.JSON.valueToTree(fields);
        body.put("command", "sh").putArray("args").add("-c").add(script);
        return body;
    }

    static byte[] archive(String name, int mode, byte[] content) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (TarArchiveOutputStream tar = new TarArchiveOutputStream(new GZIPOutputStream(bytes), UTF_8.name())) {
            TarArchiveEntry entry = new TarArchiveEntry(name);
            entry.setSize(content.length);
            entry.setMode(mode);
            tar.setLongFileMode(TarArchiveOutputStream.LONGFILE_POSIX);
            tar.putArchiveEntry(entry);
            tar.write(content);
            tar.closeArchiveEntry();
        }
        return bytes.toByteArray();
    }
}
