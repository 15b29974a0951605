package dev.glovebox.bench;

import static java.util.Objects.requireNonNull;

import java.io.File;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;

/** Mixed work beside a sandbox that takes all that it can. Any error ends it. */
final class SoakBench {
    private static final int MINUTES = 20;
    /** By then the heaps have grown to their working size. */
    private static final int SETTLED_MINUTE = 5;

    private static final int READINGS_A_MINUTE = 12;
    private static final String HOG = """
            for i in 1 2; do while :; do :; done & done
            while dd if=/dev/zero of=hog bs=1M count=256 conv=fsync status=none; do :; done &
            while curl -fsSo /dev/null https://%s/large; do :; done &
            wait -n; touch failed""".formatted(Website.NAME);

    private SoakBench() {}

    static List<Row> run(Lab lab) throws Exception {
        String peer = "in minutes 5 to 10";
        List<Row> rows = List.of(
                new Row("soak: server memory in minutes 15 to 20", peer, "MiB", 1.1),
                new Row("soak: server threads in minutes 15 to 20", peer, "threads", 1.1),
                new Row("soak: server descriptors in minutes 15 to 20", peer, "descriptors", 1.1));
        try (Website site = new Website(lab.newDirectory());
                Server server = lab.serve("--trust-ca", site.certificate())) {
            Api api = server.api();
            Samples.Work call = WorkerBench.deploy(lab, api);
            Api.Box hog = api.create();
            hog.detach("bash", "-c", HOG);
            List<Samples.Work> work = List.of(call, () -> visit(api), () -> travel(api));
            AtomicBoolean over = new AtomicBoolean();
            AtomicInteger done = new AtomicInteger();
            Lab.inParallel(work.size() + 1, work.size() + 1, number -> {
                try {
                    if (number == work.size()) {
                        watch(server.processes(), rows, over);
                    }
                    for (; !over.get(); done.incrementAndGet()) {
                        work.get(number).run();
                    }
                } finally {
                    over.set(true);
                }
            });
            hog.run("test", "!", "-e", "failed").delete();
            System.err.printf(
                    "The soak did %d pieces of work, with %d brokered requests, and had no error.%n",
                    done.get(), site.authorized());
        }
        return rows;
    }

    private static void visit(Api api) throws IOException {
        Api.Box box = api.create(Website.brokered()).run("sh", "-c", "seq 100000 > file; " + NetworkBench.many(24));
        if (box.download("file") == 0 || box.drain("cat", "file") == 0) {
            throw new IOException("the file is empty");
        }
        api.get("/v2/sandboxes");
        box.delete();
    }

    private static void travel(Api api) throws IOException {
        String[] check = {"grep", "-q", "kept", "file"};
        Api.Box first = api.create().run("sh", "-c", "echo kept > file");
        first.post("stop");
        Api.Box box = first.resume().run(check);
        box.post("pause");
        box.run(check).fork(Map.of("live", true)).run(check).delete();
        box.delete();
    }

    private static void watch(List<Long> processes, List<Row> rows, AtomicBoolean over)
            throws IOException, InterruptedException {
        for (int reading = 0; reading < MINUTES * READINGS_A_MINUTE && !over.get(); reading++) {
            Thread.sleep(Duration.ofMinutes(1).dividedBy(READINGS_A_MINUTE));
            double[] values = new double[rows.size()];
            for (long pid : processes) {
                values[0] += Lab.number("/proc/" + pid + "/status", "RssAnon:") / 1024.0;
                values[1] += Lab.number("/proc/" + pid + "/status", "Threads:");
                values[2] += requireNonNull(new File("/proc/" + pid + "/fd").list()).length;
            }
            int minute = reading / READINGS_A_MINUTE;
            for (int i = 0; i < values.length; i++) {
                if (minute >= MINUTES - SETTLED_MINUTE) {
                    rows.get(i).ours.add(values[i]);
                } else if (minute / SETTLED_MINUTE == 1) {
                    rows.get(i).theirs.add(values[i]);
                }
            }
        }
        over.set(true);
    }
}
