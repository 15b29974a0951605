package dev.glovebox.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;

/** What sandboxes that do nothing take from the whole host, the kernel and the server included. */
final class IdleBench {
    /** Few enough that the peer's do not take all the CPU there is, which would hide what each wants. */
    private static final int FEW = 30;

    private static final int MANY = 250;
    private static final int PAUSED = 200;
    private static final int CROWD = 2000;
    private static final int WOKEN = 100;
    private static final Duration SETTLING = Duration.ofSeconds(8);
    private static final Duration WATCH = Duration.ofSeconds(20);
    private static final String SLEEPER = "bare runsc running sleep";

    private IdleBench() {}

    static List<Row> run(Lab lab) throws Exception {
        Row memory = new Row("host memory for each idle sandbox, of 250", SLEEPER, "MiB", 1.5);
        Row cpu = new Row("host CPU for each sandbox with no command", SLEEPER, "% of a core", 0.1);
        try (Server server = lab.serve("--pool", 0)) {
            Api api = server.api();
            Lab.inParallel(10, 2, _ -> api.create().run("true").delete());
            measure(MANY, memory.ours, cpu.ours, _ -> api.create().run("true"));
        }
        try (BareRunsc peer = lab.peer()) {
            measure(FEW, memory.theirs, cpu.theirs, _ -> peer.start(false));
        }
        return List.of(memory, cpu);
    }

    static List<Row> paused(Lab lab) throws Exception {
        Row row = new Row("host memory for each paused sandbox, of 200", "the limit", "MiB", 1);
        row.theirs.add(1);
        try (Server server = lab.serve("--pool", 0)) {
            Lab.Task add = _ -> server.api().create().run("true").post("pause");
            Lab.inParallel(20, 2, add);
            double before = usedMebibytes();
            Lab.inParallel(PAUSED, 2, add);
            row.ours.add((usedMebibytes() - before) / PAUSED);
        }
        return List.of(row);
    }

    static List<Row> crowd(Lab lab) throws Exception {
        Row answer = new Row("true in a paused sandbox, of 2,000 live", "the same, of 20", Row.MILLIS, 1.5);

        try (Server server = lab.serve("--idle-pause", "2s")) {
            Api api = server.api();
            List<Api.Box> boxes = Collections.synchronizedList(new ArrayList<>());
            Lab.Task add = _ -> boxes.add(api.create().run("true"));
            Lab.inParallel(20, 2, add);
            wake(boxes, answer.theirs);
            Lab.inParallel(CROWD - boxes.size(), 2, add);
            if (api.metric("glovebox_sandboxes_running{project=\"bench\",team=\"bench\"}") != CROWD) {
                throw new IOException("some sandboxes have ended");
            }
            Collections.shuffle(boxes);
            wake(boxes.subList(0, WOKEN), answer.ours);
        }
        return List.of(answer);
    }

    private static void wake(List<Api.Box> boxes, Samples samples) throws Exception {
        Thread.sleep(SETTLING);
        for (Api.Box box : boxes) {
            samples.time(() -> box.run("true"));
            box.post("pause");
        }
    }

    /** @param watched how many there are while the CPU is measured */
    private static void measure(int watched, Samples memory, Samples cpu, Lab.Task add) throws Exception {
        double memoryBefore = usedMebibytes();
        double cpuBefore = busyPercent();
        Lab.inParallel(watched, 2, add);
        Thread.sleep(SETTLING);
        cpu.add((busyPercent() - cpuBefore) / watched);
        Lab.inParallel(MANY - watched, 8, add);
        memory.add((usedMebibytes() - memoryBefore) / MANY);
    }

    private static double usedMebibytes() throws IOException, InterruptedException {
        Thread.sleep(SETTLING);
        return (Lab.number("/proc/meminfo", "MemTotal:") - Lab.number("/proc/meminfo", "MemAvailable:")) / 1024.0;
    }

    /** From the idle time, which the kernel measures; the busy times it only samples. */
    private static double busyPercent() throws IOException, InterruptedException {
        double[] before = uptime();
        Thread.sleep(WATCH);
        double[] after = uptime();
        return 100 * (Runtime.getRuntime().availableProcessors() - (after[1] - before[1]) / (after[0] - before[0]));
    }

    private static double[] uptime() throws IOException {
        return Stream.of(Files.readAllLines(Path.of("/proc/uptime")).getFirst().split(" "))
                .mapToDouble(Double::parseDouble)
                .toArray();
    }
}
