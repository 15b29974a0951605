package dev.glovebox.acceptance;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TokenTest {
    @RegisterExtension
    static final TestServer SERVER = new TestServer();

    private final Api api = SERVER.api();

    @Test
    void aTokenIsAJwtInTheShapeThatTheClientsRead() {
        JsonNode claims = claims(api.token());
        assertThat(List.of(
                        claims.path("owner_id").asText(),
                        claims.path("project_id").asText()))
                .containsExactly("acme", "web");
        assertThat(claims.path("exp").asLong() - claims.path("iat").asLong())
                .isGreaterThan(Duration.ofDays(3650).toSeconds());
    }

    @Test
    void onlyHealthzAnswersWithoutAValidToken() {
        String[] parts = api.token().split("\\.", -1);
        Function<String, String> encode =
                json -> Base64.getUrlEncoder().withoutPadding().encodeToString(json.getBytes(UTF_8));
        String otherProject = encode.apply(
                ((ObjectNode) claims(api.token())).put("project_id", "other").toString());
        for (String token : List.of(
                "",
                "nonsense",
                parts[0] + "." + otherProject + "." + parts[2],
                encode.apply("{\"alg\":\"none\"}") + "." + parts[1] + ".")) {
            api.as(token).get("/v2/sandboxes").refused(401, "unauthorized");
            api.as(token).post("/api/v3/sandboxes", "").refused(401, "unauthorized");
            api.as(token).get("/healthz").ok();
        }
    }

    @Test
    void revokedAndExpiredTokensAreListedAndRefused() {
        String revoked = SERVER.createToken("acme", "web", "--name", "to revoke");
        String expiring = SERVER.createToken("acme", "web", "--name", "to expire", "--expires", "1s");
        api.as(revoked).get("/v2/sandboxes").ok();
        new Shell()
                .glovebox(
                        "token",
                        "revoke",
                        "--data-dir",
                        SERVER.data(),
                        claims(revoked).path("jti").asText())
                .succeeded();
        assertThat(api.as(revoked).get("/v2/sandboxes").refused(401, "unauthorized"))
                .contains("revoked");
        Eventually.holds(() -> assertThat(api.as(expiring).get("/v2/sandboxes").refused(401, "unauthorized"))
                .contains("expired"));
        assertThat(new Shell()
                        .glovebox("token", "list", "--data-dir", SERVER.data())
                        .succeeded())
                .containsPattern("revoked .* to revoke")
                .containsPattern("expired .* to expire")
                .doesNotContain(revoked);
    }

    @Test
    void aScopeNarrowsWhatATokenMayDo() {
        Box box = api.create();
        Api runner = api.as(SERVER.createToken("acme", "web", "--scope", "read,exec"));
        assertThat(new Box(runner, box.json()).resume().sh("echo ran").succeeded())
                .isEqualTo("ran\n");
        assertThat(runner.post(box.path() + "/fs/read", Map.of("path", "/etc/hosts"))
                        .refused(403, "forbidden"))
                .contains("files");
        runner.post("/v3/sandboxes", "").refused(403, "forbidden");
        runner.delete(box.sandboxPath()).refused(403, "forbidden");
        box.stop();
        assertThat(runner.get(box.sandboxPath() + "?resume=true").refused(403, "forbidden"))
                .contains("manage");
    }

    @ParameterizedTest
    @CsvSource({"acme, other", "rival, web"})
    void oneProjectCannotSeeOrTouchAnothersObjects(String team, String project) {
        Box box = api.create(Map.of("name", "ours"));
        String command = box.detach("cat", Map.of("attachStdin", true));
        Api stranger = api.as(SERVER.createToken(team, project));
        Map<String, Object> body =
                Map.of("command", "true", "path", "/etc/hosts", "duration", 1000, "signal", 9, "close", true);

        List<String> requests = new ArrayList<>(List.of(
                "GET " + box.sandboxPath(),
                "GET " + box.sandboxPath() + "?resume=true",
                "PATCH " + box.sandboxPath(),
                "DELETE " + box.sandboxPath(),
                "GET /v2/sandboxes/sessions?name=ours",
                "GET " + box.path(),
                "GET " + box.path() + "/cmd"));
        Stream.of("stop", "extend-timeout", "network-policy", "cmd", "fs/read", "fs/write", "fs/mkdir")
                .forEach(route -> requests.add("POST " + box.path() + "/" + route));
        // Also with the command's id under a session that the stranger does own.
        Box theirs = stranger.create();
        for (String path : List.of(command, command.replace(box.id(), theirs.id()))) {
            requests.addAll(List.of(
                    "GET " + path, "GET " + path + "/logs", "POST " + path + "/kill", "POST " + path + "/stdin"));
        }
        for (String request : requests) {
            stranger.send(request.substring(0, request.indexOf(' ')), request.substring(request.indexOf(' ') + 1), body)
                    .refused(404, "not_found");
        }
        stranger.get("/v2/sandboxes?teamId=acme&project=web").refused(403, "forbidden");
        assertThat(stranger.get("/v2/sandboxes").body()
                        + stranger.get("/v2/sandboxes/sessions").body())
                .contains(theirs.id())
                .doesNotContain(box.id());
        stranger.delete(theirs.sandboxPath()).ok();
        stranger.delete(stranger.create(Map.of("name", "ours")).sandboxPath()).ok();

        assertThat(box.session().path("status").asText()).isEqualTo("running");
        assertThat(api.get(command).ok().at("/command/exitCode").isNull()).isTrue();
    }

    @Test
    void theServerRunsUnprivilegedAndSeesNoneOfRootsFiles() throws IOException {
        long pid = SERVER.server().pid();
        assertThat(Traces.status(pid, "Uid")).isNotEqualTo("0");
        assertThat(List.of(Traces.status(pid, "NoNewPrivs"), Traces.status(pid, "CapBnd")))
                .containsExactly("1", "0".repeat(16));
        assertThat(Path.of("/proc/" + pid + "/root/data/glovebox.db")).exists();
        assertThat(Path.of("/proc/" + pid + "/root" + SERVER.data())).doesNotExist();
        assertThat(Files.readString(Path.of("/proc/" + pid + "/environ"))).doesNotContain(TestServer.HOST_SECRET);
        assertThat(new Shell()
                        .run("ss", "-Hltnp", "sport", URI.create(SERVER.url()).getPort())
                        .succeeded())
                .contains("127.0.0.1", "pid=" + pid + ",");
    }

    private static JsonNode claims(String token) {
        return Api.parse(new String(Base64.getUrlDecoder().decode(token.split("\\.", -1)[1]), UTF_8));
    }
}
