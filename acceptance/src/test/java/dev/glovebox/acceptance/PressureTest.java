package dev.glovebox.acceptance;

import static dev.glovebox.acceptance.HeldRequests.head;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntFunction;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** One project presses on a server with the default heap. Throughout each test, every command of another must succeed. */
@Tag("slow")
class PressureTest {
    private static final int MAX_BODY_BYTES = 2 << 20;
    private static final Map<String, String> LARGE_ENV = Map.of("A", "a".repeat(120_000), "B", "b".repeat(120_000));
    private static final Pattern BUDGET_USED = Pattern.compile("glovebox_memory_budget_bytes\\{part=\"used\"} (\\S+)");

    @RegisterExtension
    static final TestServer SERVER = new TestServer().withDefaultHeap();

    private static Api quiet;
    private static Api operator;

    private final Api api = SERVER.api();
    private final AtomicInteger neighboursCommands = new AtomicInteger();
    private volatile boolean over;
    private Box neighbour;
    private CompletableFuture<Void> neighboursWork;

    @BeforeAll
    static void createTokens() {
        quiet = SERVER.api().as(SERVER.createToken("acme", "quiet"));
        operator = SERVER.api().as(SERVER.createToken("acme", "operations", "--scope", "operator"));
    }

    @BeforeEach
    void startNeighbour() {
        neighbour = quiet.create(Map.of("timeout", Duration.ofHours(1).toMillis()));
        neighboursWork = CompletableFuture.runAsync(
                () -> {
                    while (!over) {
                        assertThat(neighbour.sh("sleep 0.1; echo fine").succeeded())
                                .isEqualTo("fine\n");
                        neighboursCommands.incrementAndGet();
                    }
                },
                Thread::startVirtualThread);
    }

    @AfterEach
    void theNeighbourWasUnharmedAndAllMemoryComesBack() throws IOException {
        over = true;
        assertThat(neighboursWork).as(PressureTest::problems).succeedsWithin(Duration.ofMinutes(1));
        quiet.delete(neighbour.sandboxPath()).ok();
        SERVER.clear();
        // What is left are the idle connections of this test's HTTP client.
        Eventually.holds(() -> assertThat(budgetUsed()).isLessThan(4 << 20));
    }

    @Test
    void aThousandReadersOfALogThatNeverRead() throws IOException {
        Box box = api.create();
        String command = box.detach("dd if=/dev/zero bs=8000000 count=1 status=none", Map.of());
        api.get(command + "?wait=true").ok();
        try (HeldRequests readers = new HeldRequests(SERVER.url())) {
            readers.open(1000, head("GET " + command + "/logs", api.token(), 0));
            assertThat(awaitAnswers(readers, 1000)).containsKey(200);
            // Each stream is at its largest once its connection has filled.
            awaitNeighbour(30);
        }
    }

    @Test
    void twentyProjectsEachSendFifteenLargeBodiesSlowly() throws IOException {
        List<String> tokens = atOnce(20, 2, i -> SERVER.createToken("acme", "slow" + i));
        byte[] most = bodyOfLongStrings(MAX_BODY_BYTES - 1000);
        try (HeldRequests senders = new HeldRequests(SERVER.url())) {
            tokens.forEach(token -> senders.open(15, head("POST /v3/sandboxes", token, MAX_BODY_BYTES), most));
            awaitNeighbour(20);
            assertThat(neighbour
                            .upload(Box.archive("tmp/f", 0644, new byte[100_000]))
                            .status())
                    .isEqualTo(200);
            assertThat(senders.statuses().keySet()).isSubsetOf(429);
        }
    }

    @Test
    void manyListingsAtOnceOfSandboxesWithLargeVariables() throws IOException {
        atOnce(
                25,
                2,
                _ -> api.create(Map.of("env", LARGE_ENV, "persistent", false)).stop());
        try (HeldRequests listings = new HeldRequests(SERVER.url())) {
            listings.open(400, head("GET /v2/sandboxes?limit=100", api.token(), 0));
            assertThat(awaitAnswers(listings, 400)).containsOnlyKeys(200);
        }
    }

    @Test
    void twoHundredWritesAndReadsAtOnceAllSucceedOnAnOverloadedHost() throws IOException, InterruptedException {
        Box box = api.create(Map.of("resources", Map.of("vcpus", 1)));
        box.sh("echo old > /tmp/old").succeeded();
        Path quota = GuestCgroup.file(box, "cpu.max", "cpu.cfs_quota_us");
        // A twentieth of a CPU, for longer than a call may take to connect.
        Files.writeString(quota, "5000");
        CompletableFuture<List<Api.Reply>> replies = CompletableFuture.supplyAsync(
                () -> atOnce(
                        200,
                        200,
                        i -> i % 2 == 0 ? box.read("/tmp/old") : box.upload(archive("tmp/new/" + i, new byte[1]))),
                Thread::startVirtualThread);
        Thread.sleep(Duration.ofSeconds(22));
        Files.writeString(quota, "100000");
        assertThat(replies.join()).containsOnly(new Api.Reply(200, "old\n"), new Api.Reply(200, "{}"));
        assertThat(box.sh("cat /tmp/new/* | wc -c").succeeded()).isEqualTo("100\n");
    }

    @Test
    void aThousandUploadsThatAreDroppedMidwayHoldUpNoCommandAndLeaveNoFile() throws IOException {
        Box box = api.create();
        byte[] archive = archive("tmp/uploads/f", new byte[5_000_000]);
        byte[] head = head("POST " + box.path() + "/fs/write", api.token(), archive.length, "x-cwd: /");
        try (HeldRequests uploads = new HeldRequests(SERVER.url())) {
            // A tenth of each, which is enough to reach the guest.
            uploads.open(1000, head, Arrays.copyOf(archive, archive.length / 10));
            awaitNeighbour(5);
        }
        assertThat(CompletableFuture.supplyAsync(() -> box.sh("echo fine").succeeded(), Thread::startVirtualThread))
                .succeedsWithin(Duration.ofSeconds(20))
                .isEqualTo("fine\n");
        Eventually.holds(() -> {
            assertThat(budgetUsed()).isLessThan(4 << 20);
            assertThat(box.sh("ls -A /tmp/uploads").out()).isEmpty();
        });
    }

    @Test
    void aProjectUsesEachDocumentedLimitToTheFull() throws IOException {
        Box box = api.create(Map.of("env", LARGE_ENV, "ports", List.of(8001, 8002, 8003)));
        useConnections();
        useRequestsInProgress(box);
        useBodies(box);
        useUploads(box);
        useCommandLines(box);
        useTerminals(box);
        usePreviews(box);
        useOutputAndMemory(box);
        box.stop();
        useCommands(api.create(Map.of("persistent", false)));
        usePolicies();
    }

    private void useConnections() throws IOException {
        try (HeldRequests idle = new HeldRequests(SERVER.url())) {
            IntStream.range(0, 8300).forEach(_ -> idle.connect());
            awaitNeighbour(2);
            assertThat(newConnectionOfTheNeighbour()).containsOnlyKeys(200);
        }
        try (HeldRequests halfSent = new HeldRequests(SERVER.url())) {
            halfSent.open(3000, ("GET /healthz HTTP/1.1\r\n" + "a:b\r\n".repeat(1500)).getBytes(UTF_8));
            awaitNeighbour(2);
            assertThat(newConnectionOfTheNeighbour()).containsOnlyKeys(200);
        }
    }

    private void useRequestsInProgress(Box box) throws IOException {
        String command = box.detach("head -c 8000000 /dev/urandom; sleep 600", Map.of());
        try (HeldRequests readers = new HeldRequests(SERVER.url())) {
            readers.open(1100, head("GET " + command + "/logs", api.token(), 0));
            assertThat(awaitAnswers(readers, 1100)).containsOnlyKeys(200, 429);
        }
        Eventually.holds(() -> api.post(command + "/kill", Map.of("signal", 9)).ok());
    }

    private void useBodies(Box box) throws IOException {
        byte[] body = Api.JSON.writeValueAsBytes(
                Map.of("command", "true", "args", Collections.nCopies(19_000, "x".repeat(105))));
        byte[] head = head("POST " + box.path() + "/cmd", api.token(), body.length);
        try (HeldRequests senders = new HeldRequests(SERVER.url())) {
            senders.open(100, head, body);
            Eventually.holds(() -> assertThat(senders.answered()).isEqualTo(100));
            assertThat(senders.statuses().keySet()).allMatch(status -> status / 100 == 4);
        }
    }

    private void useUploads(Box box) throws IOException {
        byte[] archive = archive("tmp/large", new byte[50_000_000]);
        byte[] head = head("POST " + box.path() + "/fs/write", api.token(), archive.length, "x-cwd: /");
        try (HeldRequests senders = new HeldRequests(SERVER.url())) {
            // Only the first have sent enough to reach the guest.
            senders.open(20, head, Arrays.copyOf(archive, 2000));
            senders.open(1000, head, Arrays.copyOf(archive, 200));
            awaitNeighbour(10);
        }
    }

    private void useCommandLines(Box box) throws IOException {
        Map<String, ?> longest = Map.of("command", "true", "args", Collections.nCopies(8, "x".repeat(120_000)));
        for (int i = 0; i < 8; i++) {
            Eventually.holds(() -> api.post(box.path() + "/cmd", longest).ok());
        }
        try (HeldRequests listings = new HeldRequests(SERVER.url())) {
            listings.open(300, head("GET " + box.path() + "/cmd?latest=8", api.token(), 0));
            awaitAnswers(listings, 300);
        }
    }

    private void useTerminals(Box box) throws IOException {
        awaitRoom();
        String ticket =
                api.post(box.path() + "/interactive", "").ok().path("token").asText();
        byte[] start = Api.JSON.writeValueAsBytes(
                Map.of("type", "start", "tty", false, "command", "cat", "args", List.of("/dev/zero")));
        try (HeldRequests terminals = new HeldRequests(SERVER.url())) {
            terminals.open(
                    64,
                    head(
                            "GET /v1/terminal?token=" + ticket,
                            "",
                            0,
                            "Connection: Upgrade",
                            "Upgrade: websocket",
                            "Sec-WebSocket-Version: 13",
                            "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA=="),
                    // A text frame, with a mask of zeros.
                    new byte[] {(byte) 0x81, (byte) (0x80 | start.length), 0, 0, 0, 0},
                    start,
                    // All but the end of the largest binary one.
                    ByteBuffer.allocate(256 << 10)
                            .put((byte) 0x82)
                            .put((byte) 0xff)
                            .putLong(256 << 10)
                            .array());
            Eventually.holds(() -> assertThat(terminals.statuses()).isEqualTo(Map.of(101, 64)));
            Eventually.holds(() -> assertThat(box.sh("pgrep -cx cat").out()).isEqualTo("64\n"));
            awaitNeighbour(2);
        }
    }

    private void usePreviews(Box box) throws IOException {
        String server = box.detach("""
                node -e 'const body = Buffer.alloc(2 ** 23)
                for (const port of [8001, 8002, 8003]) http.createServer((_, reply) => reply.end(body)).listen(port)
                fs.writeFileSync("/tmp/listening", "")'""", Map.of());
        box.awaitFile("/tmp/listening");
        try (HeldRequests visitors = new HeldRequests(SERVER.url())) {
            box.json()
                    .path("routes")
                    .forEach(route -> visitors.open(
                            128,
                            head(
                                    "GET /",
                                    "",
                                    0,
                                    "Host: "
                                            + URI.create(route.path("url").asText())
                                                    .getAuthority())));
            assertThat(awaitAnswers(visitors, 3 * 128)).containsKey(200);
            assertThat(box.sh("echo fine").succeeded())
                    .as("visitors do not lock out the owner")
                    .isEqualTo("fine\n");
        }
        api.post(server + "/kill", Map.of("signal", 9)).ok();
    }

    private void useOutputAndMemory(Box box) {
        assertThat(api.get(box.detach("yes", Map.of()) + "?wait=true")
                        .ok()
                        .at("/command/limit")
                        .asText())
                .isEqualTo("output");
        Box small = api.create(Map.of("persistent", false, "resources", Map.of("memory", 256)));
        assertThat(small.sh("node -e 'for (const all = []; ; ) all.push(Buffer.alloc(2 ** 22, 1))'")
                        .limit())
                .isEqualTo("memory");
    }

    private void useCommands(Box box) {
        awaitRoom();
        List<Integer> statuses = atOnce(
                260,
                64,
                _ -> api.post(box.path() + "/cmd", Map.of("command", "sleep", "args", List.of("600")))
                        .status());
        assertThat(statuses).filteredOn(status -> status == 200).hasSize(256);
        awaitNeighbour(2);
        box.stop();
    }

    private void usePolicies() throws IOException {
        Map<String, ?> answer =
                Map.of("response", Map.of("statusCode", 200, "contentType", "text/plain", "body", "x".repeat(7000)));
        Map<String, List<?>> domains = IntStream.range(0, 1024)
                .boxed()
                .collect(toMap(i -> "host" + i + ".test", i -> i < 256 ? List.of(answer) : List.of()));
        List<Box> boxes =
                atOnce(4, 1, _ -> api.create(Map.of("persistent", false, "networkPolicy", Map.of("allow", domains))));
        try (HeldRequests readers = new HeldRequests(SERVER.url())) {
            readers.open(100, head("GET /v2/sandboxes", api.token(), 0));
            readers.open(200, head("GET " + boxes.getFirst().sandboxPath(), api.token(), 0));
            awaitAnswers(readers, 300);
        }
    }

    private Map<Integer, Integer> newConnectionOfTheNeighbour() throws IOException {
        try (HeldRequests request = new HeldRequests(SERVER.url())) {
            request.open(1, head("GET " + neighbour.path(), quiet.token(), 0));
            return awaitAnswers(request, 1);
        }
    }

    /** Each must be served or refused for now, and the neighbour must go on while they are held. */
    private Map<Integer, Integer> awaitAnswers(HeldRequests requests, int count) throws IOException {
        Eventually.holds(() -> assertThat(neighboursWork.isDone() || requests.answered() == count)
                .as("answers: %s", requests.statuses())
                .isTrue());
        awaitNeighbour(2);
        assertThat(requests.statuses().keySet()).isSubsetOf(200, 429);
        return requests.statuses();
    }

    private void awaitNeighbour(int commands) {
        int wanted = neighboursCommands.get() + commands;
        Eventually.holds(() -> assertThat(neighboursWork.isDone() || neighboursCommands.get() >= wanted)
                .isTrue());
        assertThat(neighboursWork).as(PressureTest::problems).isNotDone();
    }

    private static String problems() {
        return SERVER.log()
                .lines()
                .filter(line -> !line.contains("INFO"))
                .toList()
                .toString();
    }

    private static void awaitRoom() {
        Eventually.holds(() -> assertThat(budgetUsed()).isLessThan(16 << 20));
    }

    private static long budgetUsed() {
        return (long) Double.parseDouble(BUDGET_USED
                .matcher(operator.get("/metrics").body())
                .results()
                .findFirst()
                .orElseThrow()
                .group(1));
    }

    private static byte[] bodyOfLongStrings(int bytes) {
        return Arrays.copyOf(("{\"a\":[" + ("\"" + "x".repeat(100_000) + "\",").repeat(21)).getBytes(UTF_8), bytes);
    }

    private static byte[] archive(String name, byte[] content) {
        try {
            return Box.archive(name, 0644, content);
        } catch (IOException e) {
            throw new AssertionError(e);
        }
    }

    private static <T> List<T> atOnce(int count, int threads, IntFunction<T> task) {
        try (ExecutorService pool =
                Executors.newFixedThreadPool(threads, Thread.ofVirtual().factory())) {
            return IntStream.range(0, count)
                    .mapToObj(i -> CompletableFuture.supplyAsync(() -> task.apply(i), pool))
                    .toList()
                    .stream()
                    .map(CompletableFuture::join)
                    .toList();
        }
    }
}
