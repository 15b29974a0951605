package dev.glovebox.acceptance;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * A real {@code glovebox serve} in a temporary data directory. As an extension it lasts for a class, deletes each test's
 * sandboxes, and then checks that the host is as it was.
 */
final class TestServer
        implements AutoCloseable, BeforeAllCallback, BeforeEachCallback, AfterEachCallback, AfterAllCallback {
    static final String HOST_SECRET = "only-the-host-knows";

    private static final Pattern LISTENING = Pattern.compile("listening on (\\S+)");

    private final List<String> options;
    private String launcher = Shell.GLOVEBOX;
    private final Map<String, String> variables = new HashMap<>();
    private List<String> heap = List.of("--heap", "256M");
    private String filesystemSize;
    private Path home;
    private Process helper;
    private String url;
    private String token;
    private Set<String> beforeStart;
    private Set<String> beforeTest;

    TestServer(String... options) {
        this.options = List.of(options);
    }

    /** Gives the data directory a small filesystem of its own. */
    TestServer onFilesystemOf(String size) {
        filesystemSize = size;
        return this;
    }

    TestServer withDefaultHeap() {
        heap = List.of();
        return this;
    }

    TestServer launchedBy(Path script) {
        launcher = script.toString();
        return this;
    }

    TestServer open() throws IOException {
        beforeStart = Traces.onHost();
        // Only root can enter it, as with a home directory, and its name needs quoting.
        home = Files.createTempDirectory("glovebox test, ");
        if (filesystemSize != null) {
            new Shell()
                    .in(home)
                    .bash("mkdir data; mke2fs -q -t ext4 -m 0 filesystem " + filesystemSize
                            + "; mount -o loop filesystem data")
                    .succeeded();
        }
        token = createToken(withVariables(), "acme", "web");
        return start();
    }

    /** Again, on the same data directory and port. */
    TestServer start(String... more) throws IOException {
        List<Object> command = new ArrayList<>(List.of(
                launcher,
                "serve",
                "--data-dir",
                data(),
                "--listen",
                "127.0.0.1:" + (url == null ? 0 : URI.create(url).getPort())));
        command.addAll(heap);
        command.addAll(options);
        command.addAll(List.of(more));
        helper = withVariables()
                .with("HOST_SECRET", HOST_SECRET)
                .with("GLOVEBOX_ISOLATION", "gvisor")
                // Or it would have guests and disks that no test made.
                .with("GLOVEBOX_POOL", "0")
                .builder(command.toArray())
                .redirectErrorStream(true)
                .redirectOutput(home.resolve("log").toFile())
                .start();
        // Longer than other waits, because it may build the default image.
        Awaitility.await()
                .atMost(Duration.ofMinutes(8))
                .untilAsserted(() -> assertThat(
                                !helper.isAlive() || LISTENING.matcher(log()).find())
                        .isTrue());
        url = LISTENING
                .matcher(log())
                .results()
                .findFirst()
                .orElseThrow(() -> new AssertionError("the server did not start: " + log()))
                .group(1);
        return this;
    }

    String createToken(String team, String project, String... more) {
        return createToken(new Shell(), team, project, more);
    }

    private String createToken(Shell shell, String team, String project, String... more) {
        return shell.run(Stream.concat(
                                Stream.of(
                                        launcher,
                                        "token",
                                        "create",
                                        "--data-dir",
                                        data(),
                                        "--team",
                                        team,
                                        "--project",
                                        project),
                                Stream.of(more))
                        .toArray())
                .succeeded()
                .strip();
    }

    /** Those that it gets from its next start on. */
    Map<String, String> variables() {
        return variables;
    }

    String option(String flag) {
        return options.get(options.indexOf(flag) + 1);
    }

    Api api() {
        return new Api(url, token);
    }

    /** A shell in which the commands use this server. */
    Shell shell() {
        return new Shell()
                .with("GLOVEBOX_URL", url)
                .with("GLOVEBOX_TOKEN", token)
                .with("XDG_DATA_HOME", home.resolve("share"));
    }

    Path data() {
        return home.resolve("data");
    }

    String url() {
        return url;
    }

    ProcessHandle helper() {
        return helper.toHandle();
    }

    ProcessHandle server() {
        return helper.children()
                .filter(child -> child.info().command().orElse("").endsWith("/java"))
                .findFirst()
                .orElseThrow();
    }

    /** The names in the disk pool, which only the helper has mounted. */
    List<String> disks() throws IOException {
        try (Stream<Path> files = Files.list(pool())) {
            return files.map(file -> file.getFileName().toString())
                    .filter(name -> !name.startsWith("empty-") && !name.equals("memory.v1"))
                    .toList();
        }
    }

    /** The guests' memory in the pool, but for templates. */
    List<String> memoryImages() throws IOException {
        try (Stream<Path> files = Files.list(pool().resolve("memory.v1"))) {
            return files.map(file -> file.getFileName().toString())
                    .filter(name -> !name.startsWith("template_"))
                    .toList();
        }
    }

    private Shell withVariables() {
        Shell shell = new Shell();
        variables.forEach(shell::with);
        return shell;
    }

    Path pool() {
        return Path.of("/proc/" + helper.pid() + "/root" + data().resolve("machine/disks"));
    }

    String log() {
        try {
            return Files.readString(home.resolve("log"));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Deletes all that the project has, and checks that no disk is left. */
    void clear() throws IOException {
        api().all("sandboxes")
                .forEach(sandbox -> api().delete(
                                "/v2/sandboxes/" + sandbox.path("name").asText())
                        .ok());
        for (String kind : List.of("snapshots", "drives")) {
            api().all(kind).stream()
                    .filter(item -> !item.path("status").asText().equals("deleted"))
                    .forEach(item -> api().delete("/v2/sandboxes/" + kind + "/"
                                    + item.path("id").asText())
                            .ok());
        }
        // A worker's sandbox goes just after its run.
        Eventually.holds(() -> assertThat(disks()).isEmpty());
        assertThat(memoryImages()).isEmpty();
    }

    /** Kills one of its two processes, and waits for both to end. */
    void kill(ProcessHandle victim) {
        List<ProcessHandle> both = List.of(helper(), server());
        victim.destroyForcibly();
        Eventually.holds(() -> assertThat(both).noneMatch(ProcessHandle::isAlive));
    }

    int terminate() {
        helper.destroy();
        return helper.onExit().join().exitValue();
    }

    @Override
    public void close() throws IOException {
        if (!helper.isAlive()) {
            // Only a server clears away the sandboxes that a killed one left.
            start();
        }
        assertThat(terminate()).as(log()).isZero();
        if (filesystemSize != null) {
            new Shell().run("umount", "--lazy", data()).succeeded();
        }
        new Shell().run("rm", "-rf", "--one-file-system", home).succeeded();
        Traces.assertNothingAddedSince(beforeStart);
    }

    @Override
    public void beforeAll(ExtensionContext context) throws IOException {
        open();
    }

    @Override
    public void beforeEach(ExtensionContext context) {
        beforeTest = Traces.onHost();
    }

    @Override
    public void afterEach(ExtensionContext context) throws IOException {
        clear();
        Traces.assertNothingAddedSince(beforeTest);
        assertThat(log()).doesNotContain("ERROR");
    }

    @Override
    public void afterAll(ExtensionContext context) throws IOException {
        if (helper != null) {
            close();
        }
    }
}
