package dev.glovebox.machine.images;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.glovebox.machine.linux.Descriptor;
import dev.glovebox.machine.linux.Host;
import dev.glovebox.machine.linux.HostProcess;
import dev.glovebox.machine.linux.Program;
import dev.glovebox.machine.linux.Stage;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/**
 * Builds things once, for all data directories. Each build has a directory of its own that never changes, and a link
 * says which build is the current one for a recipe. A data directory keeps its own builds in the same layout.
 */
public final class Cache {
    private static final Pattern BUILD_ID = Pattern.compile("[a-z0-9][a-z0-9.-]{0,80}");
    private static final Pattern PASSED_ON = Pattern.compile(
            "(?i)(https?|no|all)_proxy|SSL_CERT_(FILE|DIR)|(CURL|REQUESTS)_CA_BUNDLE|HOME|(CONDA|MAMBA)(RC|_CHANNEL_ALIAS|_SSL_VERIFY)");
    private static final Duration HEARTBEAT = Duration.ofSeconds(10);
    private static final Duration DEADLINE = Duration.ofHours(1);
    private static final String STEP_PREFIX = "step: ";

    /**
     * How to make one thing.
     *
     * @param script among this package's resources; it runs as root in the directory to fill
     * @param inputs variables for the script, a change to which calls for a new build
     */
    record Recipe(String name, String description, String script, Map<String, String> inputs) {}

    private final Path root;
    private final Path builds;
    private final Path current;
    private final Consumer<String> progress;

    public Cache(Path directory, Consumer<String> progress) throws IOException {
        this.root = Host.privateDirectory(directory.resolve("v1")).toRealPath();
        this.builds = root.resolve("builds");
        this.current = root.resolve("current");
        this.progress = progress;
        makeDirectories();
    }

    /** The cache may be deleted at any time. */
    private void makeDirectories() throws IOException {
        Host.privateDirectory(root);
        Files.createDirectories(builds);
        Files.createDirectories(current);
    }

    /** Makes the build the one that {@link #find} gives for the recipe. */
    void makeCurrent(Recipe recipe, Path build) throws IOException {
        Path link = Files.createSymbolicLink(current.resolve(UUID.randomUUID() + ".draft"), current.relativize(build));
        Files.move(link, current.resolve(key(recipe)), StandardCopyOption.ATOMIC_MOVE);
    }

    /** A place of root's own for what is not a build. */
    public Path resolve(String name) {
        return root.resolve(name);
    }

    public boolean has(String id) {
        return BUILD_ID.matcher(id).matches() && Files.isDirectory(builds.resolve(id));
    }

    public Path build(String id) throws IOException {
        if (!has(id)) {
            throw new IOException("its base image " + id + " is in neither the data directory nor the cache directory");
        }
        return builds.resolve(id);
    }

    /** Where that build is, or would be. */
    Path place(String id) throws IOException {
        if (!BUILD_ID.matcher(id).matches()) {
            throw new IOException("that is not the id of a build");
        }
        return builds.resolve(id);
    }

    Optional<Path> find(Recipe recipe) throws IOException {
        Path link = current.resolve(key(recipe));
        return Files.exists(link) ? Optional.of(link.toRealPath()) : Optional.empty();
    }

    /** @param context variables that the script needs, worked out only if it runs */
    Path get(Recipe recipe, boolean rebuild, Stage.Task<Map<String, String>> context) throws IOException {
        Optional<Path> found = rebuild ? Optional.empty() : find(recipe);
        if (found.isPresent()) {
            return found.get();
        }
        String key = key(recipe);
        Map<String, String> variables = new HashMap<>(context.run());
        makeDirectories();
        try (Descriptor lock =
                Descriptor.open(current.resolve(key + ".lock"), Descriptor.READ_WRITE | Descriptor.CREATE)) {
            if (!lock.tryLock()) {
                progress.accept("waiting for another build of " + recipe.description());
                lock.lock();
            }
            found = rebuild ? Optional.empty() : find(recipe);
            if (found.isPresent()) {
                return found.get();
            }
            Path draft = root.resolve("drafts").resolve(key);
            Host.deleteTree(draft);
            Path content = Files.createDirectories(draft.resolve("content"));
            variables.putAll(recipe.inputs());
            variables.put(
                    "SCRATCH", Files.createDirectories(draft.resolve("scratch")).toString());
            run(recipe, content, variables);

            Path build =
                    builds.resolve(recipe.name() + "-" + HexFormat.of().toHexDigits(new SecureRandom().nextLong()));
            Program.of("sync", "--file-system", content).run();
            Files.move(content, build);
            makeCurrent(recipe, build);
            Host.deleteTree(draft);
            return build;
        }
    }

    private void run(Recipe recipe, Path content, Map<String, String> variables) throws IOException {
        System.getenv().forEach((name, value) -> {
            if (PASSED_ON.matcher(name).matches()) {
                variables.put(name, value);
            }
        });
        Path log = root.resolve(recipe.name() + ".log");
        Files.deleteIfExists(log);
        progress.accept("getting " + recipe.description());
        long start = System.nanoTime();
        // Namespaces of its own take the script's processes and mounts with them, however it or the helper ends.
        Program program = Program.of(
                "setpriv",
                "--pdeathsig=KILL",
                "unshare",
                "--pid",
                "--fork",
                "--kill-child",
                "--mount-proc",
                "--wd=" + content,
                "bash",
                "-c",
                source(recipe),
                recipe.script());
        try (Descriptor output = Descriptor.open(log, Descriptor.READ_WRITE | Descriptor.CREATE | Descriptor.APPEND);
                BufferedReader lines = new BufferedReader(new InputStreamReader(Files.newInputStream(log), UTF_8))) {
            HostProcess process = program.environment(variables).output(output).start();
            Deque<String> last = new ArrayDeque<>();
            String step = "working";
            Duration said = Duration.ZERO;
            for (boolean ended = false; !ended; ) {
                Duration elapsed = Duration.ofNanos(System.nanoTime() - start);
                ended = process.awaitExit(Duration.ofMillis(250)) || elapsed.compareTo(DEADLINE) > 0;
                boolean say = elapsed.minus(said).compareTo(HEARTBEAT) > 0;
                for (String line; (line = lines.readLine()) != null; ) {
                    if (line.startsWith(STEP_PREFIX)) {
                        step = line.substring(STEP_PREFIX.length());
                        say = true;
                    } else if (last.add(line) && last.size() > 5) {
                        last.remove();
                    }
                }
                if (say) {
                    progress.accept("  %s (%d s)".formatted(step, elapsed.toSeconds()));
                    said = elapsed;
                }
            }
            if (process.finish(Duration.ZERO) != 0) {
                progress.accept("that failed; %s ends:\n%s".formatted(log, String.join("\n", last)));
                Host.deleteTree(content);
                throw new IOException("cannot get %s: it failed while %s".formatted(recipe.description(), step));
            }
        }
    }

    static String key(Recipe recipe) throws IOException {
        byte[] text = (source(recipe) + new TreeMap<>(recipe.inputs())).getBytes(UTF_8);
        return recipe.name() + "-" + UUID.nameUUIDFromBytes(text).toString().substring(0, 8);
    }

    private static String source(Recipe recipe) throws IOException {
        try (InputStream script = requireNonNull(Cache.class.getResourceAsStream(recipe.script()))) {
            return new String(script.readAllBytes(), UTF_8);
        }
    }
}
