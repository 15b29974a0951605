package dev.glovebox.bench;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.atomic.AtomicInteger;

/** From asking for a sandbox, or a command, to the exit code. */
final class StartBench {
    static final String BARE = "bare runsc run of true";
    private static final int WARM_UPS = 20;
    private static final int ROUNDS = 60;
    private static final int BURST = 100;
    private static final int CALLERS = 2 * Runtime.getRuntime().availableProcessors();
    private static final Duration SUSTAINED = Duration.ofMinutes(1);

    interface Start {
        Api.Box run() throws Exception;
    }

    private StartBench() {}

    static List<Row> fromThePool(Lab lab) throws Exception {
        try (Server server = lab.serve()) {
            Api api = server.api();
            Row row = new Row("create + true, warm pool", BARE, Row.MILLIS, 0.2);
            api.awaitPool();
            row.inTurns(
                    WARM_UPS,
                    ROUNDS,
                    () -> {
                        timed(row.ours, () -> api.create().run("true")).delete();
                        api.awaitPool();
                    },
                    bareTrue(lab, row));
            return List.of(row.fromThePool(api.poolHits(), WARM_UPS + ROUNDS));
        }
    }

    static List<Row> withNoPool(Lab lab) throws Exception {
        try (Server server = lab.serve("--pool", 0)) {
            Row create = new Row("create + true, no pool", BARE, Row.MILLIS, 1.8);
            create.inTurns(
                    WARM_UPS,
                    ROUNDS / 2,
                    () -> {
                        timed(create.ours, () -> server.api().create().run("true"))
                                .delete();
                        Lab.settle();
                    },
                    bareTrue(lab, create));
            Api.Box saved = server.api().create().run("sh", "-c", "echo kept > file");
            saved.post("stop");
            Row resume = new Row("resume from a snapshot + true", BARE, Row.MILLIS, 1.8);
            resume.inTurns(
                    3,
                    ROUNDS / 2,
                    () -> {
                        timed(resume.ours, () -> saved.resume().run("true")).post("stop");
                        Lab.settle();
                    },
                    bareTrue(lab, resume));
            return List.of(create, resume);
        }
    }

    /** Each sandbox runs {@code true} and is deleted, as the peer's is. */
    static List<Row> sustained(Lab lab) throws Exception {
        Row row = new Row(
                "creations, sustained for a minute, pool drained",
                "bare runsc run in " + CALLERS + " loops",
                "sandboxes/s",
                0.6);
        try (Server server = lab.serve()) {
            Api api = server.api();
            Samples.Work cycle = () -> api.create().run("true").delete();
            loop(SUSTAINED.dividedBy(4), new Samples(), cycle);
            long hits = api.poolHits();
            int count = loop(SUSTAINED, row.ours, cycle);
            row.fromThePool(api.poolHits() - hits, count);
        }
        loop(SUSTAINED, row.theirs, lab.peer().program(false, "true"));
        return List.of(row);
    }

    static List<Row> burst(Lab lab) throws Exception {
        Row row = new Row("create + node -v, 100 at once, pool of 100", "100 bare runsc run at once", Row.MILLIS, 0.5);
        try (Server server = lab.serve("--pool", BURST)) {
            Api api = server.api();
            api.awaitPool();
            atOnce(row.ours, () -> api.create(Map.of("persistent", false)).run("node", "-v"));
            row.fromThePool(api.poolHits(), BURST);
        }
        atOnce(row.theirs, lab.peer().program(false, "node", "-v"));
        return List.of(row);
    }

    static List<Row> inARunningSandbox(Lab lab) throws Exception {
        try (Server server = lab.serve("--pool", 0);
                BareRunsc peer = lab.peer()) {
            Api.Box box = server.api().create();
            String id = peer.start(false);
            Row row = new Row("true in a running sandbox", "runsc exec", Row.MILLIS, 0.3);
            return List.of(row.inTurns(
                    ROUNDS,
                    2 * ROUNDS,
                    () -> row.ours.time(() -> box.run("true")),
                    () -> row.theirs.time(() -> peer.exec(id, "true"))));
        }
    }

    static Api.Box timed(Samples samples, Start start) throws Exception {
        List<Api.Box> started = new ArrayList<>();
        samples.time(() -> started.add(start.run()));
        return started.getFirst();
    }

    private static Samples.Work bareTrue(Lab lab, Row row) throws IOException {
        Samples.Work once = lab.peer().program(false, "true");
        return () -> {
            row.theirs.time(once);
            Lab.settle();
        };
    }

    private static void atOnce(Samples samples, Samples.Work work) throws Exception {
        CyclicBarrier start = new CyclicBarrier(BURST);
        Lab.inParallel(BURST, BURST, _ -> {
            start.await();
            samples.time(work);
        });
    }

    /** Adds one sample, and returns how often the work was done. */
    private static int loop(Duration time, Samples samples, Samples.Work work) throws Exception {
        AtomicInteger count = new AtomicInteger();
        long start = System.nanoTime();
        Lab.inParallel(CALLERS, CALLERS, _ -> {
            while (System.nanoTime() - start < time.toNanos()) {
                work.run();
                count.incrementAndGet();
            }
        });
        samples.add(count.get() * 1e9 / (System.nanoTime() - start));
        return count.get();
    }
}
