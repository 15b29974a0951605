package dev.glovebox.bench;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Times {@code glovebox ls}, launcher and all, beside the least that a Java program takes. */
final class ListBench {
    private static final int WARM_UPS = 10;
    private static final int ROUNDS = 40;
    private static final int SANDBOXES = 10;
    private static final double TARGET = 3;

    /** The peer. */
    static final class Hello {
        private Hello() {}

        public static void main(String[] arguments) {
            System.out.println("Hello, world");
        }
    }

    private ListBench() {}

    static List<Row> run(Lab lab) throws Exception {
        // From a directory, which is quicker than from a jar.
        Path classes = lab.newDirectory();
        Path file = classes.resolve(Hello.class.getName().replace('.', '/') + ".class");
        Files.createDirectories(requireNonNull(file.getParent()));
        try (InputStream in = requireNonNull(
                Hello.class.getResourceAsStream(file.getFileName().toString()))) {
            Files.copy(in, file);
        }
        try (Server server = lab.serve("--pool", 0)) {
            for (int i = 0; i < SANDBOXES; i++) {
                server.api().create().post("stop");
            }
            ProcessBuilder hello = new ProcessBuilder(
                    System.getProperty("java.home") + "/bin/java", "-cp", classes.toString(), Hello.class.getName());
            ProcessBuilder list = new ProcessBuilder(Lab.LAUNCHER, "ls");
            list.environment().putAll(server.variables());
            Row row = new Row("glovebox ls of " + SANDBOXES + " sandboxes", "a Java hello-world", Row.MILLIS, TARGET);
            return List.of(row.inTurns(
                    WARM_UPS,
                    ROUNDS,
                    () -> row.ours.time(() -> finish(list)),
                    () -> row.theirs.time(() -> finish(hello))));
        }
    }

    private static void finish(ProcessBuilder program) throws IOException, InterruptedException {
        Lab.await(program.redirectOutput(ProcessBuilder.Redirect.DISCARD)
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start());
    }
}
