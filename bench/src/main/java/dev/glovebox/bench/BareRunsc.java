package dev.glovebox.bench;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;

/** The peer: runsc alone, on the same image, with no cgroup, and with no network unless it is routed. */
final class BareRunsc implements AutoCloseable {
    /** The second line is for the release of July 2024, which otherwise takes any namespace for the host's. */
    private static final String ROUTED = """
            ip link add eth0 type veth peer name peer0 netns $PPID; ip link set lo up; ip link set eth0 up
            mount -t tmpfs empty /proc/sys/net
            ip address add 192.0.2.2/30 dev eth0; ip route add default via 192.0.2.1
            exec "$@"\
            """;

    private final String runsc;
    private final String image;
    private final Path home;
    private final AtomicInteger ids = new AtomicInteger(1_000_000);
    private final Queue<Integer> detached = new ConcurrentLinkedQueue<>();

    BareRunsc(String runsc, String image, Path home) {
        this.runsc = runsc;
        this.image = image;
        this.home = home;
    }

    /** A directory of the host's, which its programs start in. */
    Path work() throws IOException {
        return Files.createDirectories(home.resolve("work"));
    }

    /** Each call of what this returns runs the program in a new sandbox, to its end. */
    Samples.Work program(boolean withWork, String... line) throws IOException {
        Path bundle = bundle(withWork, false, line);
        return () -> finish(command("--network=none", "run", "--bundle=" + bundle, nextId()));
    }

    /** Returns the id of a sandbox that sleeps. */
    String start(boolean withWork) throws IOException, InterruptedException {
        return detach(List.of(), "none", bundle(withWork, false, "sleep", "1d"));
    }

    /** The same, with a veth pair into this namespace. */
    String startRouted() throws IOException, InterruptedException {
        String id = detach(
                List.of("unshare", "--net", "--mount", "sh", "-ec", ROUTED, "sh"),
                "sandbox",
                bundle(true, true, "sleep", "1d"));
        Lab.run("sh", "-ec", "ip address add 192.0.2.1/30 dev peer0; ip link set peer0 up");
        return id;
    }

    void exec(String id, String... line) throws IOException, InterruptedException {
        finish(execution(id, line));
    }

    /** With pipes for its stdin and stdout. */
    Process pipe(String id, String... line) throws IOException {
        return Lab.program(execution(id, line))
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
    }

    @Override
    public void close() {
        List<ProcessHandle> runtimes =
                detached.stream().flatMap(pid -> ProcessHandle.of(pid).stream()).toList();
        runtimes.forEach(ProcessHandle::destroyForcibly);
        detached.clear();
    }

    private String detach(List<String> prefix, String network, Path bundle) throws IOException, InterruptedException {
        String id = nextId();
        Path pid = bundle.resolve("pid");
        finish(Stream.concat(
                        prefix.stream(),
                        command(
                                "--network=" + network,
                                "run",
                                "--detach",
                                "--pid-file=" + pid,
                                "--bundle=" + bundle,
                                id)
                                .stream())
                .toList());
        detached.add(Integer.valueOf(Files.readString(pid).strip()));
        return id;
    }

    private String nextId() {
        return Integer.toString(ids.incrementAndGet());
    }

    private List<String> execution(String id, String... line) {
        return Stream.concat(command("exec", id).stream(), Stream.of(line)).toList();
    }

    /** Its directory is cached as Glovebox's root is; by default runsc would check each use against the host. */
    private List<String> command(String... words) {
        return Stream.concat(
                        Stream.of(
                                runsc,
                                "--root=" + home.resolve("state"),
                                "--overlay2=none",
                                "--ignore-cgroups",
                                "--file-access-mounts=exclusive"),
                        Stream.of(words))
                .toList();
    }

    private Path bundle(boolean withWork, boolean routed, String... line) throws IOException {
        Path bundle = Files.createTempDirectory(home, "bundle");
        Api.JSON.writeValue(
                bundle.resolve("config.json").toFile(),
                Map.of(
                        "ociVersion", "1.0.2",
                        "root", Map.of("path", image, "readonly", true),
                        "mounts",
                                withWork
                                        ? List.of(Map.of(
                                                "destination", "/mnt", "type", "bind", "source", work().toString()))
                                        : List.of(),
                        "linux",
                                Map.of(
                                        "namespaces",
                                        routed
                                                ? List.of(Map.of("type", "network", "path", "/proc/self/ns/net"))
                                                : List.of()),
                        "process",
                                Map.of(
                                        "args",
                                        List.of(line),
                                        "env",
                                        List.of("PATH=/opt/node24/bin:/usr/bin"),
                                        "cwd",
                                        withWork ? "/mnt" : "/",
                                        "user",
                                        Map.of("uid", 0, "gid", 0))));
        return bundle;
    }

    private static void finish(List<String> command) throws IOException, InterruptedException {
        Lab.await(Lab.program(command)
                .redirectInput(new File("/dev/null"))
                .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start());
    }
}
