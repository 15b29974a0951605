package dev.glovebox.acceptance;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Runs programs as a user would, the glovebox script among them. */
final class Shell {
    static final Path ROOT = Path.of("..").toAbsolutePath().normalize();
    static final String GLOVEBOX = ROOT.resolve("glovebox").toString();
    /** Where scripts/test puts the default image's Node; the host's own may be too old for the clients. */
    static final Path NODE_BIN = ROOT.resolve(".build/node/bin");

    record Result(int exitCode, String out, String err) {
        String succeeded() {
            assertThat(exitCode)
                    .as("exit code; stdout: %s; stderr: %s", out, err)
                    .isZero();
            return out;
        }
    }

    private final Map<String, String> variables = new HashMap<>();
    private Path directory = ROOT;
    private String input = "";

    Shell with(String name, Object value) {
        variables.put(name, value.toString());
        return this;
    }

    Shell in(Path workingDirectory) {
        directory = workingDirectory;
        return this;
    }

    Shell input(String text) {
        input = text;
        return this;
    }

    Result glovebox(Object... arguments) {
        return run(Stream.concat(Stream.of(GLOVEBOX), Stream.of(arguments)).toArray());
    }

    Result bash(String script) {
        return with("GLOVEBOX", GLOVEBOX).run("bash", "-euo", "pipefail", "-c", script);
    }

    ProcessBuilder builder(Object... command) {
        ProcessBuilder builder =
                new ProcessBuilder(Stream.of(command).map(Object::toString).toList()).directory(directory.toFile());
        builder.environment()
                .keySet()
                .removeIf(name -> name.matches("(GLOVEBOX|VERCEL)_.*|NODE_OPTIONS")
                        && !name.matches(".*_(CACHE_DIR|MIRROR|FIRECRACKER_.*)"));
        builder.environment().merge("PATH", NODE_BIN.toString(), (path, node) -> node + ":" + path);
        builder.environment().putAll(variables);
        return builder;
    }

    Result run(Object... command) {
        try {
            List<Path> files = List.of(
                    Files.createTempFile("in", ""), Files.createTempFile("out", ""), Files.createTempFile("err", ""));
            Process process = builder(command)
                    .redirectInput(Files.writeString(files.get(0), input).toFile())
                    .redirectOutput(files.get(1).toFile())
                    .redirectError(files.get(2).toFile())
                    .start();
            try {
                return new Result(process.waitFor(), Files.readString(files.get(1)), Files.readString(files.get(2)));
            } finally {
                process.destroy();
                files.forEach(file -> file.toFile().delete());
            }
        } catch (IOException | InterruptedException e) {
            throw new AssertionError(e);
        }
    }
}
