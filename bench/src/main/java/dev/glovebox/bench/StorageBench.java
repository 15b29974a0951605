package dev.glovebox.bench;

import java.util.List;
import java.util.Map;

/** Whether the size of a snapshot, or its long history, slows what starts from it. */
final class StorageBench {
    private static final int ROUNDS = 20;
    private static final int HISTORY = 200;
    private static final double TARGET = 1.3;
    private static final String PEER = "the same, empty";
    private static final String FILL = """
            import os
            for folder in range(500):
                os.mkdir(f'd{folder}')
                for file in range(100):
                    with open(f'd{folder}/{file}', 'wb') as out:
                        out.write(os.urandom(21475))""";

    private StorageBench() {}

    static List<Row> run(Lab lab) throws Exception {
        try (Server server = lab.serve("--pool", 0)) {
            Api.Box empty = server.api().create();
            Api.Box large = server.api().create().run("python3", "-c", FILL);
            Api.Box aged = server.api().create();
            for (Api.Box box : List.of(empty, large, aged)) {
                box.post("stop");
            }
            for (int round = 0; round < HISTORY; round++) {
                aged.resume()
                        .run("sh", "-c", "head -c 100k /dev/urandom > f" + round % 50)
                        .post("stop");
            }
            Row resume = new Row("resume + true: 1 GiB in 50,000 files", PEER, Row.MILLIS, TARGET);
            Row fork = new Row("fork + true: 1 GiB in 50,000 files", PEER, Row.MILLIS, TARGET);
            Row later = new Row("resume + true, after " + HISTORY + " stops and resumes", PEER, Row.MILLIS, TARGET);
            return List.of(
                    resume.inTurns(0, ROUNDS, () -> resume(resume.ours, large), () -> resume(resume.theirs, empty)),
                    fork.inTurns(0, ROUNDS, () -> fork(fork.ours, large), () -> fork(fork.theirs, empty)),
                    later.inTurns(0, ROUNDS, () -> resume(later.ours, aged), () -> resume(later.theirs, empty)));
        }
    }

    private static void resume(Samples samples, Api.Box box) throws Exception {
        StartBench.timed(samples, () -> box.resume().run("true")).post("stop");
        Lab.settle();
    }

    private static void fork(Samples samples, Api.Box box) throws Exception {
        StartBench.timed(samples, () -> box.fork(Map.of()).run("true")).delete();
        Lab.settle();
    }
}
