package dev.glovebox.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;

/** The scratch directory, and the host as the measurements see it. */
final class Lab {
    static final String LAUNCHER = System.getProperty("glovebox.launcher");

    interface Task {
        void run(int number) throws Exception;
    }

    private final Path scratch;
    private final String runsc;
    private final String image;

    Lab(Path scratch) throws IOException {
        this.scratch = scratch;
        this.runsc = Api.JSON
                .readTree(scratch.resolve("doctor.json").toFile())
                .path("runsc")
                .asText();
        this.image = Api.JSON
                .readTree(scratch.resolve("images.json").toFile())
                .at("/0/built")
                .asText();
    }

    Path newDirectory() throws IOException {
        return Files.createTempDirectory(scratch, "");
    }

    Server serve(Object... flags) throws IOException, InterruptedException {
        return new Server(newDirectory(), flags).start();
    }

    BareRunsc peer() throws IOException {
        return new BareRunsc(runsc, image, newDirectory());
    }

    /** Returns what it printed. */
    static String run(Object... words) throws IOException, InterruptedException {
        Process process = program(List.of(words))
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        String printed = new String(process.getInputStream().readAllBytes(), UTF_8);
        await(process);
        return printed.strip();
    }

    static ProcessBuilder program(List<?> words) {
        return new ProcessBuilder(words.stream().map(Object::toString).toList());
    }

    static void await(Process process) throws IOException, InterruptedException {
        if (process.waitFor() != 0) {
            throw new IOException("a program ended with exit code " + process.exitValue());
        }
    }

    /** Runs the task once for each number, on so many threads. Any failure is the caller's. */
    static void inParallel(int count, int threads, Task task) throws InterruptedException, ExecutionException {
        try (ExecutorService executor = Executors.newFixedThreadPool(threads)) {
            List<Callable<Boolean>> calls = IntStream.range(0, count)
                    .<Callable<Boolean>>mapToObj(number -> () -> {
                        task.run(number);
                        return true;
                    })
                    .toList();
            for (Future<Boolean> done : executor.invokeAll(calls)) {
                done.get();
            }
        }
    }

    /** The kernel frees namespaces and disks in the background, which should not be charged to whoever comes next. */
    static void settle() throws InterruptedException {
        Thread.sleep(100);
    }

    /** The number after a label that starts a line of a kernel file. */
    static long number(String file, String label) throws IOException {
        return Files.readAllLines(Path.of(file)).stream()
                .filter(line -> line.startsWith(label))
                .mapToLong(line -> Long.parseLong(line.split("\\s+", -1)[1]))
                .findFirst()
                .orElseThrow();
    }
}
