package dev.glovebox.bench;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A {@code glovebox serve} with a data directory of its own. */
final class Server implements AutoCloseable {
    private static final Pattern LISTENING = Pattern.compile("listening on (\\S+)");

    private final Path home;
    private final List<Object> flags;
    private final String token;
    private @Nullable Process helper;
    private String url = "";

    Server(Path home, Object... flags) throws IOException, InterruptedException {
        this.home = home;
        this.flags = List.of(flags);
        this.token = Lab.run(
                Lab.LAUNCHER,
                "token",
                "create",
                "--data-dir",
                data(),
                "--team",
                "bench",
                "--project",
                "bench",
                "--scope",
                "read,manage,exec,files,call,deploy,operator");
    }

    Server start() throws IOException, InterruptedException {
        List<Object> command =
                new ArrayList<>(List.of(Lab.LAUNCHER, "serve", "--data-dir", data(), "--listen", "127.0.0.1:0"));
        command.addAll(flags);
        Path log = home.resolve("log");
        Process started = Lab.program(command)
                .redirectErrorStream(true)
                .redirectOutput(log.toFile())
                .start();
        helper = started;
        Matcher listening = LISTENING.matcher("");
        while (!listening.reset(Files.readString(log)).find()) {
            if (started.waitFor(100, TimeUnit.MILLISECONDS)) {
                throw new IOException("the server did not start: " + Files.readString(log));
            }
        }
        url = listening.group(1);
        return this;
    }

    Api api() {
        return new Api(url, token);
    }

    Map<String, String> variables() {
        return Map.of("GLOVEBOX_URL", url, "GLOVEBOX_TOKEN", token);
    }

    Path data() {
        return home.resolve("data");
    }

    /** The root helper and the server proper. */
    List<Long> processes() {
        ProcessHandle first = requireNonNull(helper).toHandle();
        return Stream.concat(Stream.of(first), first.children())
                .filter(process -> process.info().command().orElse("").endsWith("/java"))
                .map(ProcessHandle::pid)
                .toList();
    }

    /** Fails if it has logged a warning or an error. */
    void stop() throws IOException {
        if (helper != null) {
            helper.destroy();
            helper.onExit().join();
            helper = null;
            try (Stream<String> lines = Files.lines(home.resolve("log"))) {
                List<String> problems = lines.filter(line -> line.contains("\"ERROR\"") || line.contains("\"WARN\""))
                        .limit(5)
                        .toList();
                if (!problems.isEmpty()) {
                    throw new IOException("the server logged " + problems);
                }
            }
        }
    }

    @Override
    public void close() throws IOException {
        stop();
        new ProcessBuilder("rm", "-rf", "--one-file-system", home.toString())
                .start()
                .onExit()
                .join();
    }
}
