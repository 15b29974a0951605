package dev.glovebox.acceptance;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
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
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/**
 * Does random work while the server is killed at random moments and its disks are filled, and checks what is left against
 * a model. The seed fixes the work and the delays, though not how they interleave. FAULT_KILLS, FAULT_SPELLS and
 * FAULT_SEED make the long form.
 *
 * <p>Every write appends a number to one file, and every upload adds a file named for one. A call that was cut short or
 * refused may or may not have had its effect, so the model keeps, for each sandbox and snapshot, the numbers that it must
 * have and those that it may.
 */
@Tag("slow")
class FaultTest {
    private static final int WORKERS = 2;
    private static final int MAX_SANDBOXES = 3;
    private static final int MAX_SNAPSHOTS = 4;
    private static final int UPLOAD_BYTES = 100_000;

    private record Contents(Set<String> must, Set<String> may) {
        Contents copy() {
            return new Contents(new TreeSet<>(must), new TreeSet<>(may));
        }
    }

    private enum Fault {
        KILL,
        DATA_FULL,
        DATABASE_FULL,
        BOTH_FULL
    }

    @Test
    @Timeout(value = 2, unit = TimeUnit.HOURS)
    void noAcknowledgedWriteIsLostAndNothingLeaks() throws Exception {
        int kills = setting("FAULT_KILLS", 5);
        int spells = setting("FAULT_SPELLS", 3);
        Random random = new Random(setting("FAULT_SEED", 1));
        List<Fault> faults = new ArrayList<>(Collections.nCopies(kills, Fault.KILL));
        IntStream.range(0, spells).forEach(spell -> faults.add(Fault.values()[1 + spell % 3]));
        Collections.shuffle(faults, random);
        try (TestServer server = new TestServer("--disk-reserve", "256M")
                        .onFilesystemOf("6G")
                        .open();
                ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            giveTheDatabaseItsOwnFilesystem(server);
            Box steady = server.api().create(Map.of("timeout", 7_200_000));
            String steadily = steady.detach(DiskPressureTest.STEADY, Map.of());
            List<Worker> workers = IntStream.range(0, WORKERS)
                    .mapToObj(number -> new Worker(server.api(), "w" + number, new Random(random.nextLong())))
                    .toList();
            for (Fault fault : faults) {
                // So that each fault has something to lose, however slow the host is.
                for (Worker worker : workers) {
                    worker.writeTwice();
                }
                AtomicBoolean over = new AtomicBoolean();
                List<? extends Future<?>> work = workers.stream()
                        .map(worker -> threads.submit(() -> worker.workUntilCutOff(fault != Fault.KILL, over)))
                        .toList();
                Thread.sleep(random.nextInt(200, 2500));
                if (fault == Fault.KILL) {
                    server.kill(random.nextBoolean() ? server.helper() : server.server());
                } else {
                    fill(server, fault, random.nextInt(1000, 3000));
                    over.set(true);
                }
                for (Future<?> each : work) {
                    each.get();
                }
                assertThat(server.log()).doesNotContain("ERROR");
                if (fault == Fault.KILL) {
                    server.start();
                }
                Eventually.holds(() -> server.api().get("/healthz").ok());
                workers.forEach(Worker::settleWhatWasCutShort);
            }
            steady.sh("touch stop").succeeded();
            assertThat(steady.await(steadily).succeeded())
                    .isEqualTo(steady.read("log").body());
            server.api().delete(steady.sandboxPath()).ok();
            workers.forEach(Worker::checkAll);
            assertThat(server.api().all("sandboxes").stream()
                            .map(sandbox -> sandbox.path("name").asText()))
                    .containsExactlyInAnyOrderElementsOf(workers.stream()
                            .flatMap(worker -> worker.sandboxes.keySet().stream())
                            .toList());
            server.clear();
            Map<String, Integer> done = new TreeMap<>();
            workers.forEach(worker -> worker.done.forEach((kind, count) -> done.merge(kind, count, Integer::sum)));
            System.out.println(kills + " kills and " + spells + " full disks; acknowledged: " + done);
            // A server that refused everything would lose nothing either.
            int certain = 2 * WORKERS * faults.size();
            assertThat(done.values().stream().mapToInt(count -> count).sum())
                    .isGreaterThanOrEqualTo(certain + faults.size());
        }
    }

    private static int setting(String variable, int usual) {
        return Integer.parseInt(System.getenv().getOrDefault(variable, Integer.toString(usual)));
    }

    private static void giveTheDatabaseItsOwnFilesystem(TestServer server) throws IOException {
        server.terminate();
        new Shell().in(server.data()).bash("""
                mke2fs -q -t ext4 -m 0 -d server ../database 1G; mount -o loop ../database server; rmdir server/lost+found""").succeeded();
        server.start();
    }

    private static void fill(TestServer server, Fault fault, int millis) throws IOException, InterruptedException {
        FullDisk.emptyTheLogOf(server);
        try (FullDisk _ = fault == Fault.DATABASE_FULL ? null : new FullDisk(server.data());
                FullDisk _ = fault == Fault.DATA_FULL
                        ? null
                        : new FullDisk(server.data().resolve("server"))) {
            Thread.sleep(millis);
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

        void writeTwice() throws IOException {
            if (sandboxes.isEmpty()) {
                done.merge(createEmpty(), 1, Integer::sum);
                ifCutShort = () -> {};
            }
            for (boolean upload : List.of(false, true)) {
                done.merge(write(any(sandboxes), upload), 1, Integer::sum);
            }
        }

        /** @param refusals whether a full disk may be given as the reason for one */
        void workUntilCutOff(boolean refusals, AtomicBoolean over) {
            try {
                while (!over.get()) {
                    done.merge(step(), 1, Integer::sum);
                    ifCutShort = () -> {};
                }
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            } catch (AssertionError e) {
                if (refusals
                        ? !String.valueOf(e.getMessage()).contains("host_full")
                        : !(e.getCause() instanceof IOException)) {
                    throw e;
                }
            }
        }

        /** A stop or deletion that the database refused is finished in the background. */
        void settleWhatWasCutShort() {
            Eventually.holds(() -> {
                ifCutShort.run();
                sandboxes.keySet().forEach(name -> {
                    JsonNode sandbox = api.get("/v2/sandboxes/" + name).ok();
                    if (!sandbox.at("/sandbox/status").asText().equals("stopped")) {
                        new Box(api, sandbox).sh("true").succeeded();
                    }
                });
            });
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

        private String step() throws IOException {
            if (sandboxes.isEmpty()) {
                return createEmpty();
            }
            String name = any(sandboxes);
            int choice = random.nextInt(12);
            if (choice < 4) {
                return write(name, choice < 2);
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

        private String write(String name, boolean upload) throws IOException {
            String number = Integer.toString(++counter);
            Box box = check(name, sandboxes.get(name));
            sandboxes.get(name).may().add(number);
            if (upload) {
                box.upload(Box.archive("vercel/uploads/" + number, 0644, new byte[UPLOAD_BYTES]))
                        .ok();
            } else {
                box.sh("echo " + number + " >> log").succeeded();
            }
            sandboxes.get(name).must().add(number);
            return upload ? "upload" : "write";
        }

        private String createEmpty() {
            return create("/v3/sandboxes", Map.of(), new Contents(new TreeSet<>(), new TreeSet<>()), "create");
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
            } else {
                sandboxes.remove(name);
            }
        }

        private Box check(String name, Contents contents) {
            Box box = resume(name);
            assertThat(box.sh("cat log; find uploads -size %dc -name '[0-9]*' -printf '%%f\\n'; true"
                                    .formatted(UPLOAD_BYTES))
                            .succeeded()
                            .lines()
                            .toList())
                    .as(name)
                    .containsAll(contents.must())
                    .isSubsetOf(contents.may())
                    .doesNotHaveDuplicates();
            return box;
        }

        /** Asks again after a 503, as the SDKs do: a start that a full disk cut short is cleared away in the background. */
        private Box resume(String name) {
            return new Box(
                    api,
                    Awaitility.await()
                            .pollInSameThread()
                            .pollDelay(Duration.ZERO)
                            .atMost(Duration.ofMinutes(1))
                            .until(
                                    () -> api.get("/v2/sandboxes/" + name + "?resume=true"),
                                    reply -> reply.status() != 503)
                            .ok());
        }

        private String any(Map<String, ?> among) {
            return List.copyOf(among.keySet()).get(random.nextInt(among.size()));
        }
    }
}
