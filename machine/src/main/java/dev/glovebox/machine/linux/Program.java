package dev.glovebox.machine.linux;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * A program to start, in a session of its own, with only the environment and descriptors that it is given.
 *
 * <p>ProcessBuilder will not do: it cannot pass descriptors, and it starts pooled threads, which would inherit and keep
 * alive the namespaces of a {@link Stage}.
 */
public final class Program {
    public static final String SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

    private static final Duration USUAL_DEADLINE = Duration.ofMinutes(2);
    private static final int SET_SIGNAL_DEFAULTS = 0x04;
    private static final int SET_SIGNAL_MASK = 0x08;
    private static final int NEW_SESSION = 0x80;
    /** More than glibc's posix_spawnattr_t, posix_spawn_file_actions_t and sigset_t need. */
    private static final int OPAQUE_BYTES = 512;

    private final List<String> arguments;
    private final Map<String, String> environment = new TreeMap<>(Map.of("PATH", SYSTEM_PATH, "LC_ALL", "C.UTF-8"));
    private final SortedMap<Integer, Descriptor> descriptors = new TreeMap<>();

    public Program(List<?> arguments) {
        this.arguments = arguments.stream().map(Object::toString).toList();
    }

    public static Program of(Object... arguments) {
        return new Program(List.of(arguments));
    }

    public static Optional<Path> find(String name) {
        return name.contains("/")
                ? Optional.of(Path.of(name))
                : Stream.of(SYSTEM_PATH.split(":"))
                        .map(directory -> Path.of(directory, name))
                        .filter(Files::isExecutable)
                        .findFirst();
    }

    public Program environment(Map<String, String> variables) {
        environment.putAll(variables);
        return this;
    }

    /** Give descriptors in any order, but none whose own number is the target of a lower one. */
    public Program descriptor(int target, Descriptor source) {
        descriptors.put(target, source);
        return this;
    }

    public Program output(Descriptor file) {
        return descriptor(1, file).descriptor(2, file);
    }

    /** Runs to the end and returns what it printed; that is also the error's message if it fails. */
    public String run() throws IOException {
        return run("");
    }

    public String run(String input) throws IOException {
        return run(input, USUAL_DEADLINE, 0);
    }

    public String runFor(Duration deadline, int highestExitCode) throws IOException {
        return run("", deadline, highestExitCode);
    }

    private String run(String input, Duration deadline, int highestExitCode) throws IOException {
        try (Running running = begin(input)) {
            return running.finish(deadline, highestExitCode);
        }
    }

    public Running begin(String input) throws IOException {
        try (Descriptor in = Descriptor.holding(input.getBytes(UTF_8));
                Descriptor out = Descriptor.holding(new byte[0])) {
            return new Running(
                    arguments.getFirst(), descriptor(0, in).output(out).start(), new Descriptor(out.release()));
        }
    }

    /** Closing it kills the program, unless that has been waited for. */
    public static final class Running implements AutoCloseable {
        private final String name;
        private final HostProcess process;
        private final Descriptor out;
        private boolean finished;

        private Running(String name, HostProcess process, Descriptor out) {
            this.name = name;
            this.process = process;
            this.out = out;
        }

        /** Fails as {@link Program#run} does. */
        public void await() throws IOException {
            finish(USUAL_DEADLINE, 0);
        }

        String printed() throws IOException {
            return finish(USUAL_DEADLINE, 0);
        }

        private String finish(Duration deadline, int highestExitCode) throws IOException {
            finished = true;
            int exitCode = process.finish(deadline);
            String printed = new String(Files.readAllBytes(out.path()), UTF_8).strip();
            if (exitCode > highestExitCode) {
                throw new IOException("%s failed with exit code %d: %s".formatted(name, exitCode, printed));
            }
            return printed;
        }

        @Override
        public void close() throws IOException {
            try (out) {
                if (!finished) {
                    process.finish(Duration.ZERO);
                }
            }
        }
    }

    public HostProcess start() throws IOException {
        return Reaper.start(this::spawn);
    }

    private HostProcess spawn() throws IOException {
        String name = arguments.getFirst();
        Path file = find(name).orElseThrow(() -> new IOException(name + " is not installed"));
        String step = "start " + name;
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment actions = arena.allocate(OPAQUE_BYTES, 8);
            MemorySegment attributes = arena.allocate(OPAQUE_BYTES, 8);
            MemorySegment signals = arena.allocate(OPAQUE_BYTES, 8);
            MemorySegment pid = arena.allocate(JAVA_INT);
            Libc.callForError(step, "posix_spawnattr_init", attributes);
            Libc.callForError(
                    step, "posix_spawnattr_setflags", attributes, SET_SIGNAL_DEFAULTS | SET_SIGNAL_MASK | NEW_SESSION);
            Libc.callForError(step, "posix_spawnattr_setsigmask", attributes, signals);
            Libc.callForError(step, "posix_spawnattr_setsigdefault", attributes, signals.fill((byte) -1));
            Libc.callForError(step, "posix_spawn_file_actions_init", actions);
            try {
                int end = Math.max(3, descriptors.isEmpty() ? 0 : descriptors.lastKey() + 1);
                for (int target = 0; target < end; target++) {
                    Descriptor source = descriptors.get(target);
                    if (source == null) {
                        Libc.callForError(
                                step,
                                "posix_spawn_file_actions_addopen",
                                actions,
                                target,
                                "/dev/null",
                                Descriptor.READ_WRITE,
                                0);
                    } else {
                        Libc.callForError(step, "posix_spawn_file_actions_adddup2", actions, source, target);
                    }
                }
                Libc.callForError(step, "posix_spawn_file_actions_addclosefrom_np", actions, end);
                List<String> variables = environment.entrySet().stream()
                        .map(entry -> entry.getKey() + "=" + entry.getValue())
                        .toList();
                Libc.callForError(
                        step,
                        "posix_spawn",
                        pid,
                        file,
                        actions,
                        attributes,
                        strings(arena, arguments),
                        strings(arena, variables));
            } finally {
                Libc.callUnchecked("posix_spawn_file_actions_destroy", actions);
            }
            return HostProcess.child(pid.get(JAVA_INT, 0));
        }
    }

    private static MemorySegment strings(Arena arena, List<String> strings) {
        MemorySegment array = arena.allocate(ADDRESS, strings.size() + 1L);
        for (int i = 0; i < strings.size(); i++) {
            array.setAtIndex(ADDRESS, i, arena.allocateFrom(strings.get(i)));
        }
        return array;
    }
}
