package dev.glovebox.bench;

import static java.util.Objects.requireNonNull;

import dev.glovebox.client.GloveboxClient;
import dev.glovebox.client.SandboxOptions;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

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

    static Row run(GloveboxClient client, Path scratch, Map<String, String> variables)
            throws IOException, InterruptedException {
        for (int i = 0; i < SANDBOXES; i++) {
            client.create(new SandboxOptions()).stop();
        }
        // From a directory, which is quicker than from a jar.
        Path file = scratch.resolve(Hello.class.getName().replace('.', '/') + ".class");
        Files.createDirectories(requireNonNull(file.getParent()));
        try (InputStream in = requireNonNull(
                Hello.class.getResourceAsStream(file.getFileName().toString()))) {
            Files.copy(in, file);
        }
        ProcessBuilder hello = new ProcessBuilder(
                System.getProperty("java.home") + "/bin/java", "-cp", scratch.toString(), Hello.class.getName());
        ProcessBuilder list = new ProcessBuilder(System.getProperty("glovebox.launcher"), "ls");
        list.environment().putAll(variables);
        Row row = new Row("glovebox ls of " + SANDBOXES + " sandboxes", "a Java hello-world", TARGET);
        for (int round = -WARM_UPS; round < ROUNDS; round++) {
            (round < 0 ? new Samples() : row.ours()).time(() -> finish(list));
            (round < 0 ? new Samples() : row.theirs()).time(() -> finish(hello));
        }
        return row;
    }

    private static void finish(ProcessBuilder program) throws IOException, InterruptedException {
        if (program.redirectOutput(ProcessBuilder.Redirect.DISCARD)
                        .redirectError(ProcessBuilder.Redirect.INHERIT)
                        .start()
                        .waitFor()
                != 0) {
            throw new IOException(program.command() + " failed");
        }
    }
}
