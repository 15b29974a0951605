package dev.glovebox.acceptance;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/**
 * Does random work while the server is killed at random moments, and checks what is left against a model. The seed fixes
 * the work and the delays, though not how they interleave. FAULT_KILLS and FAULT_SEED make the long form.
 *
 * <p>Every write appends a number to one file. A call that was cut short may or may not have had its effect, so the model
 * keeps, for each sandbox and snapshot, the numbers that it must have and those that it may.
 */
@Tag("slow")
class FaultTest {
    private static final int WORKERS = 2;
    private static final int MAX_SANDBOXES = 3;
    private static final int MAX_SNAPSHOTS = 4;

    private record Contents(Set<String> must, Set<String> may) {
        Contents copy() {
            return new Contents(new TreeSet<>(must), new TreeSet<>(may));
        }
    }

    @Test
    @Timeout(value = 2, unit = TimeUnit.HOURS)
    void noAcknowledgedWriteIsLostAndNothingLeaks() throws Exception {
        int kills = Integer.parseInt(System.getenv().getOrDefault("FAULT_KILLS", "5"));
        Random random = new Random(Long.parseLong(System.getenv().getOrDefault("FAULT_SEED", "1")));
        try (TestServer server = new TestServer().open();
                ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            List<Worker> workers = IntStream.range(0, WORKERS)
                    .mapToObj(number -> new Worker(server.api(), "w" + number, new Random(random.nextLong())))
                    .toList();
            for (int kill = 0; kill < kills; kill++) {
                List<? extends Future<?>> work = workers.stream()
                        .map(worker -> threads.submit(worker::workUntilCutOff))
                        .toList();
                Thread.sleep(random.nextInt(200, 2500));
                server.kill(random.nextBoolean() ? server.helper() : server.server());
                for (Future<?> each : work) {
                    each.get();
                }
                assertThat(server.log()).doesNotContain("ERROR");
                server.start();
                workers.forEach(Worker::settleWhatWasCutShort);
            }
            workers.forEach(Worker::checkAll);
            assertThat(server.api().all("sandboxes").stream()
                            .map(sandbox -> sandbox.path("name").asText()))
                    .containsExactlyInAnyOrderElementsOf(workers.stream()
                            .flatMap(worker -> worker.sandboxes.keySet().stream())
                            .toList());
            server.clear();
            System.out.println(kills + " kills; acknowledged: "
                    + workers.stream().map(worker -> worker.done).toList());
        }
    }

    private static final class Worker {
        private final Api api;
        private final String prefix;
        private final Random random;
        private final Map<String, Contents> sandboxes = new TreeMap<>();
        private final Map<String, Contents> snapshots = new LinkedHashMap<>();
        private final Map<String, Integer> done = new TreeMap<>();
        private Runnable ifCutShort = () -> {};
        private int counter;

        Worker(Api api, String prefix, Random random) {
            this.api = api;
            this.prefix = prefix;
            this.random = random;
        }

        void workUntilCutOff() {
            try {
                while (true) {
                    done.merge(step(), 1, Integer::sum);
                    ifCutShort = () -> {};
                }
            } catch (AssertionError e) {
                if (!(e.getCause() instanceof IOException)) {
                    throw e;
                }
            }
        }

        void settleWhatWasCutShort() {
            ifCutShort.run();
            ifCutShort = () -> {};
        }

        void checkAll() {
            sandboxes.forEach(this::check);
            snapshots.forEach((id, contents) -> {
                Box box = api.createFrom(id);
                check(box.json().at("/sandbox/name").asText(), contents);
                api.delete(box.sandboxPath()).ok();
            });
        }

        private String step() {
            if (sandboxes.isEmpty()) {
                return create("/v3/sandboxes", Map.of(), new Contents(new TreeSet<>(), new TreeSet<>()), "create");
            }
            String name = any(sandboxes);
            int choice = random.nextInt(12);
            if (choice < 4) {
                String number = Integer.toString(++counter);
                Box box = check(name, sandboxes.get(name));
                sandboxes.get(name).may().add(number);
                box.sh("echo " + number + " >> log").succeeded();
                sandboxes.get(name).must().add(number);
                return "write";
            } else if (choice < 6) {
                resume(name).stop();
                return "stop";
            } else if (choice < 8 && snapshots.size() < MAX_SNAPSHOTS) {
                snapshots.put(resume(name).snapshot(), sandboxes.get(name).copy());
                return "snapshot";
            } else if (choice < 8) {
                return deleteSnapshot(any(snapshots));
            } else if (choice == 11 || sandboxes.size() >= MAX_SANDBOXES) {
                Contents contents = sandboxes.remove(name);
                ifCutShort = () -> keepIfThere(name, contents);
                api.delete("/v2/sandboxes/" + name).ok();
                return "delete";
            } else if (choice == 10 && !snapshots.isEmpty()) {
                String id = any(snapshots);
                return create(
                        "/v3/sandboxes",
                        Map.of("source", Map.of("type", "snapshot", "snapshotId", id)),
                        snapshots.get(id).copy(),
                        "restore");
            }
            resume(name).stop();
            return create(
                    "/v2/sandboxes/" + name + "/fork",
                    Map.of(),
                    sandboxes.get(name).copy(),
                    "fork");
        }

        private String create(String path, Map<String, ?> fields, Contents contents, String kind) {
            String name = prefix + "-" + ++counter;
            ifCutShort = () -> keepIfThere(name, contents);
            api.post(
                            path,
                            Api.JSON
                                    .<ObjectNode>valueToTree(fields)
                                    .put("name", name)
                                    .put("timeout", 7_200_000))
                    .ok();
            sandboxes.put(name, contents);
            return kind;
        }

        private String deleteSnapshot(String id) {
            snapshots.remove(id);
            // A sandbox that would resume from it is started first.
            sandboxes.keySet().forEach(this::resume);
            api.delete("/v2/sandboxes/snapshots/" + id).ok();
            return "delete snapshot";
        }

        private void keepIfThere(String name, Contents contents) {
            if (api.get("/v2/sandboxes/" + name).status() != 404) {
                sandboxes.put(name, contents);
            }
        }

        private Box check(String name, Contents contents) {
            Box box = resume(name);
            Api.Reply log = box.read("log");
            assertThat(log.status()).as(log.body()).isIn(200, 404);
            assertThat(
                            log.status() == 404
                                    ? List.<String>of()
                                    : log.body().lines().toList())
                    .as(name)
                    .containsAll(contents.must())
                    .isSubsetOf(contents.may())
                    .doesNotHaveDuplicates();
            return box;
        }

        private Box resume(String name) {
            return new Box(
                    api, api.get("/v2/sandboxes/" + name + "?resume=true").ok());
        }

        private String any(Map<String, ?> among) {
            return List.copyOf(among.keySet()).get(random.nextInt(among.size()));
        }
    }
}
