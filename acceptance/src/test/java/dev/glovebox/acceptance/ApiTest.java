package dev.glovebox.acceptance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.dataformat.cbor.CBORFactory;
import com.fasterxml.jackson.dataformat.cbor.databind.CBORMapper;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Gatherers;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jdbi.v3.core.Jdbi;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The parts of Vercel's API that are the same on every driver. */
class ApiTest {
    @RegisterExtension
    static final TestServer SERVER = new TestServer();

    private final Api api = SERVER.api();

    @Test
    void aDownloadIsRefusedOverAProtocolThatCannotShowACut() {
        Box box = SERVER.api().create();
        String command = box.detach("echo whole", Map.of());
        String replies = SERVER.shell()
                .with("SESSION", box.path())
                .with("COMMAND", command)
                .bash("""
                        ask() { curl -s --http1.0 -H "Authorization: Bearer $GLOVEBOX_TOKEN" "$GLOVEBOX_URL$1" "${@:2}"; echo; }
                        ask "$SESSION/fs/read" -d '{"path": "/etc/passwd"}'
                        ask "$COMMAND/logs"
                        ask "$COMMAND?wait=true"
                        """)
                .succeeded();
        assertThat(replies.lines().filter(line -> !line.isBlank()))
                .satisfiesExactly(
                        file -> assertThat(file).contains("needs HTTP/1.1"),
                        logs -> assertThat(logs).contains("needs HTTP/1.1"),
                        json -> assertThat(json).contains("\"exitCode\":0"));
    }

    @Test
    void aCommandsOutputIsOnTheDiskBeforeItsExitCode() {
        assertThat(SERVER.api().create().sh("seq 10000").succeeded()).endsWith("10000\n");
        Shell.Result extents = new Shell().in(SERVER.data()).bash("filefrag -v server/output/*/*");
        assumeTrue(extents.exitCode() == 0, "the temporary directory's filesystem does not list a file's extents");
        assertThat(extents.out()).contains("eof").doesNotContain("delalloc", "unwritten");
    }

    @Test
    void thePublishedSdkHasSnapshotsForksAndDrives() {
        assertThat(SERVER.shell()
                        .bash(
                                "eval \"$(\"$GLOVEBOX\" env)\"; node --test --test-reporter=tap --test-concurrency=1 acceptance/src/test/node/*.test.ts")
                        .succeeded())
                .contains("# fail 0", "# skipped 0")
                .doesNotContain("# pass 0");
    }

    @Test
    void aSandboxHasVercelsDefaultsUnderBothBaseUrls() {
        JsonNode created = api.post(
                        "/api/v3/sandboxes?teamId=acme",
                        "{\"projectId\":\"web\",\"ports\":[],\"mounts\":{},\"source\":null,\"__interactive\":true}")
                .ok();
        assertThat(Stream.of("status", "vcpus", "memory", "timeout", "persistent", "cwd", "image")
                        .map(key -> created.path("sandbox").path(key).asText()))
                .containsExactly("running", "2", "4096", "300000", "true", "/vercel", "vercel/sandbox/universal");
        assertThat(created.toString()).doesNotContain("null");
        Box box = new Box(api, created);
        assertThat(box.sh("df --output=size -BG / | tail -1").succeeded().strip())
                .isEqualTo("32G");
        assertThat(api.get("/api" + box.sandboxPath()).ok())
                .isEqualTo(api.get(box.sandboxPath()).ok());
    }

    @Test
    void versionOneListsEachOfThoseThatShareAMillisecondOnce() {
        Api own = api.as(SERVER.createToken("acme", "ties"));
        Box box = own.create();
        for (int i = 0; i < 5; i++) {
            box.stop();
            box = box.resume();
        }
        box.stop();
        for (String table : List.of("sessions", "snapshots")) {
            List<String> ids = Jdbi.create("jdbc:sqlite:" + SERVER.data().resolve("server/glovebox.db"))
                    .withHandle(handle -> {
                        List<String> all = handle.select(
                                        "SELECT id FROM " + table + " WHERE project = 'ties' ORDER BY id DESC")
                                .mapTo(String.class)
                                .list();
                        List<Integer> times = List.of(9, 8, 8, 8, 7, 7);
                        IntStream.range(0, all.size())
                                .forEach(i -> handle.execute(
                                        "UPDATE " + table + " SET created_at = ? WHERE id = ?",
                                        times.get(i),
                                        all.get(i)));
                        return all;
                    });
            for (int limit = 1; limit <= ids.size(); limit++) {
                assertThat(idsInVersionOne(own, table, "limit=" + limit)).isEqualTo(ids);
                assertThat(idsInVersionOne(own, table, "since=8&limit=" + limit))
                        .isEqualTo(ids.subList(0, 4));
            }
        }
        own.delete(box.sandboxPath() + "?deleteOrphanSnapshots=true").ok();
    }

    private static List<String> idsInVersionOne(Api caller, String table, String query) {
        String key = table.equals("sessions") ? "sandboxes" : table;
        String path = "/v1/sandboxes" + (table.equals("sessions") ? "?" : "/snapshots?") + query;
        List<String> ids = new ArrayList<>();
        for (String until = ""; !until.endsWith("null"); ) {
            JsonNode page = caller.get(path + until).ok();
            page.path(key).forEach(item -> ids.add(item.path("id").asText()));
            until = "&until=" + page.at("/pagination/next");
        }
        return ids;
    }

    @Test
    void listsFilterSortAndPage() {
        for (String name : List.of("b-1", "a_1", "b-2", "aX1")) {
            api.create(Map.of("name", name, "tags", Map.of("kind", name.substring(0, 1) + ":'\"")));
        }
        new Box(api, api.get("/v2/sandboxes/b-1").ok()).stop();
        assertThat(names("limit=1")).containsExactly("aX1", "b-2", "a_1", "b-1");
        assertThat(names("limit=3&sortBy=name&sortOrder=asc")).containsExactly("aX1", "a_1", "b-1", "b-2");
        assertThat(names("limit=1&sortBy=statusUpdatedAt")).startsWith("b-1", "aX1");
        assertThat(names("sortBy=name&namePrefix=a_")).containsExactly("a_1");
        assertThat(names("tags=kind:b:%27%22")).containsExactly("b-2", "b-1");
        assertThat(names("status=stopped")).containsExactly("b-1");
        api.get("/v2/sandboxes?cursor=nonsense").refused(400, "bad_request");
        api.post("/v3/sandboxes", Map.of("name", "b-1")).refused(409, "sandbox_already_exists");
    }

    @Test
    void anUpdateChangesOnlyWhatItNames() {
        Box box = api.create(Map.of("tags", Map.of("a", "1"), "env", Map.of("A", "1"), "timeout", 100_000));
        JsonNode sandbox = api.send(
                        "PATCH", box.sandboxPath(), Map.of("tags", Map.of("b", "2"), "resources", Map.of("vcpus", 1)))
                .ok()
                .path("sandbox");
        assertThat(Stream.of("tags", "timeout", "memory")
                        .map(key -> sandbox.path(key).toString()))
                .containsExactly("{\"b\":\"2\"}", "100000", "2048");
        box.stop();
        assertThat(box.resume().sh("echo $A; nproc").succeeded()).isEqualTo("1\n1\n");
        assertThat(api.get("/v2/sandboxes/sessions?name=" + sandbox.path("name").asText())
                        .ok()
                        .findValuesAsText("status"))
                .containsExactly("running", "stopped");
    }

    @Test
    void anExtendedSessionOutlivesItsFirstTimeout() {
        Box box = api.create(Map.of("timeout", 3000));
        assertThat(api.post(box.path() + "/extend-timeout", Map.of("duration", 60_000))
                        .ok()
                        .at("/session/timeout")
                        .asInt())
                .isEqualTo(63_000);
        assertThat(box.sh("sleep 4; echo alive").succeeded()).isEqualTo("alive\n");
        api.post(
                        box.path() + "/extend-timeout",
                        Map.of("duration", Duration.ofDays(5).toMillis()))
                .refused(400, "sandbox_timeout_invalid");
        api.post(box.path() + "/extend-timeout", Map.of("duration", Long.MAX_VALUE))
                .refused(400, "sandbox_timeout_invalid");
    }

    @Test
    void concurrentResumesGiveOneSession() {
        Box box = api.create();
        box.stop();
        assertThat(box.stop().at("/session/status").asText()).isEqualTo("stopped");
        List<Box> resumed = IntStream.range(0, 8)
                .boxed()
                .gather(Gatherers.mapConcurrent(8, _ -> box.resume()))
                .toList();
        assertThat(resumed.stream().map(Box::id).distinct()).hasSize(1).doesNotContain(box.id());
        assertThat(resumed)
                .filteredOn(each -> each.json().path("resumed").asBoolean())
                .hasSize(1);
    }

    @Test
    void anEphemeralSandboxKeepsNothing() throws IOException {
        Box box = api.create(Map.of("persistent", false));
        box.stop();
        assertThat(SERVER.disks()).isEmpty();
        api.get(box.sandboxPath() + "?resume=true").refused(410, "snapshot_not_found");
    }

    @Test
    void cborCarriesOutputAsBytes() throws IOException {
        Box box = api.create();
        String type = "application/vnd.vercel.sandbox.command-stream+cbor-seq";
        HttpResponse<byte[]> response = api.exchange(
                api.request(
                                "POST",
                                box.path() + "/cmd?wait=true&logs=true",
                                Box.command("printf '\\377\\0'; sleep 0.1; printf e >&2; exit 4", Map.of()))
                        .header("Accept", type),
                HttpResponse.BodyHandlers.ofByteArray());
        assertThat(response.headers().firstValue("Content-Type")).contains(type);
        List<JsonNode> records = new CBORMapper()
                .readerFor(JsonNode.class)
                .<JsonNode>readValues(new CBORFactory().createParser(response.body()))
                .readAll();
        assertThat(records.stream().map(record -> record.get(0).intValue())).containsExactly(128, 1, 2, 128);
        assertThat(records.get(0).at("/1/exitCode").isNull()).isTrue();
        assertThat(records.get(1).get(1).binaryValue()).containsExactly(-1, 0);
        assertThat(records.get(3).at("/1/exitCode").intValue()).isEqualTo(4);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {"source": {"type": "git", "url": "ssh://a.test/r"}}   | bad_request             | source.url
            {"source": {"type": "zip"}}                            | bad_request             | source.type
            {"ports": [26661]}                                     | bad_request             | ports
            {"ports": ["3000"]}                                    | bad_request             | ports
            {"ports": [1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16]}    | bad_request             | at most 15
            {"networkId": "net_1"}                                 | unsupported             | networkId
            {"mounts": {"/d/../proc": {"drive": "d"}}}             | bad_request             | mounts
            {"mounts": {"/d": {"drive":"d"}, "/d/e": {"drive":"e"}}} | bad_request           | another path
            {"networkPolicy": {"allow": ["https://a.test"]}}       | bad_request             | networkPolicy.allow
            {"networkPolicy": {"subnets": {"block": ["::/0"]}}}    | unsupported             | networkPolicy.subnets.block
            {"keepLastSnapshots": {"count": 11}}                   | bad_request              | keepLastSnapshots
            {"snapshotExpiration": 864000000000}                   | bad_request              | snapshotExpiration
            {"region": "fra1"}                                     | unsupported             | region
            {"name": "../up"}                                      | bad_request             | name
            {"name": "sessions"}                                   | bad_request             | reserved
            {"persistent": "false"}                                | bad_request             | persistent
            {"resources": {"vcpus": 3}}                            | bad_request             | resources.vcpus
            {"resources": {"vcpus": 4294967298}}                   | bad_request             | resources.vcpus
            {"resources": {"vcpus": 1, "memory": 4096}}            | bad_request             | resources.memory
            {"env": {"A=B": "c"}}                                  | bad_request             | env
            {"env": {"A": "\\u0000"}}                              | bad_request             | NUL
            {"timeout": 1.5}                                       | bad_request             | timeout
            {"timeout": 0}                                         | sandbox_timeout_invalid | timeout
            {"timeout": 1, "timeout": 2}                           | bad_request             | Duplicate
            [                                                      | bad_request             | JSON
            """)
    void whatCannotBeHonouredIsRefusedByName(String body, String code, String named) {
        assertThat(api.post("/v3/sandboxes", body).refused(400, code)).contains(named);
        assertThat(names("")).isEmpty();
    }

    @Test
    void oversizedAndUnknownRequestsGetTheErrorEnvelope() {
        api.post("/v3/sandboxes", Map.of("name", "x".repeat(2_100_000))).refused(413, "too_large");
        api.post("/v3/sandboxes", "{\"a\":" + "[".repeat(100) + "]".repeat(100) + "}")
                .refused(400, "bad_request");
        assertThat(api.post("/v3/sandboxes", Map.of("image", "arch")).refused(404, "not_found"))
                .contains("universal");

        api.get("/v9/nothing").refused(404, "not_found");
        api.get("/v2/sandboxes?x=" + "y".repeat(20_000)).refused(414, "bad_request");
    }

    @Test
    @Tag("slow")
    void thirtySandboxesUsedTenAtATimeLeaveNothingBehind() throws IOException {
        Set<String> traces = Traces.onHost();
        List<Path> files = files();
        List<String> answers = IntStream.range(0, 30)
                .boxed()
                .gather(Gatherers.mapConcurrent(10, number -> {
                    Box box = api.create(Map.of("persistent", number % 2 == 0));
                    String answer = box.sh("echo %d > f; sleep 300 & cat f".formatted(number))
                            .succeeded();
                    assertThat(Traces.processesOf(box.id())).isNotEmpty();
                    if (number % 3 == 0) {
                        box.stop();
                    }
                    api.delete(box.sandboxPath() + "?deleteOrphanSnapshots=true")
                            .ok();
                    return answer;
                }))
                .toList();
        assertThat(answers)
                .isEqualTo(
                        IntStream.range(0, 30).mapToObj(number -> number + "\n").toList());
        Traces.assertNothingAddedSince(traces);
        assertThat(SERVER.disks()).isEmpty();
        assertThat(files()).isEqualTo(files);
    }

    private static List<Path> files() throws IOException {
        try (Stream<Path> files = Files.walk(SERVER.data())) {
            return files.filter(file -> !file.endsWith("output")
                            && !file.startsWith(SERVER.data().resolve("server/audit")))
                    .sorted()
                    .toList();
        }
    }

    private List<String> names(String query) {
        List<String> names = new ArrayList<>();
        for (String cursor = ""; cursor != null; ) {
            JsonNode page =
                    api.get("/v2/sandboxes?" + query + "&cursor=" + cursor).ok();
            page.path("sandboxes")
                    .forEach(sandbox -> names.add(sandbox.path("name").asText()));
            cursor = page.at("/pagination/next").textValue();
        }
        return names;
    }
}
