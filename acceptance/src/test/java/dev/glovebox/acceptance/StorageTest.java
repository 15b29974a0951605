package dev.glovebox.acceptance;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.jdbi.v3.core.Jdbi;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What happens to stored files when the server, its host or its disk fails. */
@Tag("slow")
class StorageTest {
    @ParameterizedTest
    @ValueSource(strings = {"gvisor", "qemu-emulated"})
    void whenTheSandboxesDieWithTheServerTheyResumeWithWhatTheySynced(String isolation) throws IOException {
        try (TestServer server = new TestServer("--isolation", isolation).open()) {
            Box first = server.api().create();
            first.sh("echo saved > a").succeeded();
            first.stop();
            Box box = first.resume();
            box.sh("echo synced > b; sync b .").succeeded();
            Box ephemeral = server.api().create(Map.of("persistent", false));
            server.kill(server.helper());
            Stream.of(box, ephemeral)
                    .flatMap(each -> Traces.processesOf(each.id()).stream())
                    .flatMap(pid -> ProcessHandle.of(pid).stream())
                    .forEach(ProcessHandle::destroyForcibly);

            server.start();
            assertThat(box.resume().sh("cat a b").succeeded()).isEqualTo("saved\nsynced\n");
            server.clear();
        }
    }

    @Test
    void aSandboxThatWasStoppedBeforeThereWereSnapshotsKeepsItsFiles() throws IOException {
        try (TestServer server = new TestServer().open()) {
            Box box = server.api().create();
            box.sh("echo old > f; sync").succeeded();
            server.kill(server.helper());
            Traces.processesOf(box.id())
                    .forEach(pid -> ProcessHandle.of(pid).ifPresent(ProcessHandle::destroyForcibly));

            // As the first format had it: stopped, with its working disk and with no guest.
            Eventually.holds(() -> new Shell()
                    .with("ID", box.id())
                    .in(server.data())
                    .bash("find /sys/fs/cgroup -depth -name $ID -exec rmdir {} +; rm -r machine/guests/$ID")
                    .succeeded());
            Jdbi.create("jdbc:sqlite:" + server.data().resolve("server/glovebox.db"))
                    .useHandle(handle -> {
                        handle.execute("UPDATE sessions SET status = 'STOPPED', stopped_at = 1");
                        handle.execute(
                                "UPDATE sandboxes SET status = 'STOPPED', settings = json_remove(settings, '$.storage', '$.previews', '$.sealedPolicy')");
                    });
            server.start();
            assertThat(server.api().all("snapshots")).singleElement().matches(snapshot -> !snapshot.has("expiresAt"));
            assertThat(box.resume().read("f").body()).isEqualTo("old\n");
        }
    }

    @Test
    void withKeepRunningSigtermLeavesSandboxesToTheNextServer() throws IOException {
        try (TestServer server = new TestServer().open()) {
            server.terminate();
            Box box = server.start("--keep-running").api().create();
            String command =
                    box.detach("echo before; until [ -e go ]; do sleep 0.1; done; echo after; exit 3", Map.of());
            assertThat(server.terminate()).isZero();
            server.start();
            box.sh("touch go").succeeded();
            Box.Run run = box.await(command);
            assertThat(List.of(run.exitCode(), run.out())).containsExactly(3, "before\nafter\n");
        }
    }

    @Test
    void drainingSavesAndStopsWhatAnEarlierServerLeftRunning() throws IOException {
        try (TestServer server = new TestServer().open()) {
            Object[] drain = {"serve", "--drain", "--isolation", "gvisor", "--data-dir", server.data()};
            assertThat(new Shell().glovebox(drain).err()).contains("another server is using");
            Box box = server.api().create();
            box.sh("echo kept > f").succeeded();
            server.kill(server.helper());
            assertThat(Traces.processesOf(box.id())).isNotEmpty();
            new Shell().glovebox(drain).succeeded();
            assertThat(Traces.processesOf(box.id())).isEmpty();
            assertThat(new Shell().glovebox(drain)).isEqualTo(new Shell.Result(0, "", ""));
            server.start();
            assertThat(box.resume().sh("cat f").out()).isEqualTo("kept\n");
        }
    }

    @Test
    void aBackupOfARunningServerRestoresWithItsImagesTokensAndSecrets(@TempDir Path directory) throws IOException {
        try (TestServer server = new TestServer().open()) {
            server.api().post("/v1/drives/d", "").created();
            Box stopped = server.api().create(Map.of("networkPolicy", Map.of("allow", List.of("a.test"))));
            stopped.sh("echo stopped > f").succeeded();
            stopped.stop();
            Box running = server.api().create(Map.of("mounts", Map.of("/d", Map.of("drive", "d"))));
            running.sh("echo running > f; echo drive > /d/f; sync; while sleep 0.01; do date > busy; done &")
                    .succeeded();
            Path file = directory.resolve("backup.tar.zst");
            new Shell().glovebox("backup", "--data-dir", server.data(), file).succeeded();
            running.sh("echo later > f").succeeded();
            assertThat(new Shell()
                            .glovebox("restore", "--data-dir", server.data(), file)
                            .err())
                    .contains("is not empty");
            server.terminate();

            // On a host that has neither the data nor the image.
            String runsc = Api.parse(new Shell().glovebox("doctor", "--json").succeeded())
                    .path("runsc")
                    .asText();
            Path cache = Path.of(runsc).getParent().getParent();
            new Shell().run("rm", "-r", server.data()).succeeded();
            new Shell()
                    .glovebox("restore", "--data-dir", server.data(), "--cache-dir", directory.resolve("cache"), file)
                    .succeeded();
            try (Stream<Path> builds = Files.list(server.data().resolve("machine/images/v1/builds"))) {
                Path build = builds.findFirst().orElseThrow();
                new Shell()
                        .run(
                                "diff",
                                "-r",
                                "--no-dereference",
                                "--exclude=dev",
                                build,
                                cache.resolve(build.getFileName()))
                        .succeeded();
            }
            server.start();
            Box again = stopped.resume();
            assertThat(again.read("f").body() + again.json().at("/sandbox/networkPolicy/allowedDomains"))
                    .isEqualTo("stopped\n[\"a.test\"]");
            assertThat(running.resume().sh("cat f /d/f").succeeded()).isEqualTo("running\ndrive\n");
            server.clear();
        }
    }

    @Test
    void snapshotsShareTheirBlocksAndDeletingThemGivesTheSpaceBack() throws IOException {
        try (TestServer server = new TestServer().open()) {
            LongSupplier megabytes = () -> Long.parseLong(
                    new Shell().run("du", "-sxm", server.data()).succeeded().split("\t", 2)[0]);
            // With the room that it holds ahead.
            long empty = megabytes.getAsLong();
            Box box = server.api().create();
            box.sh("head -c 200M /dev/urandom > big").succeeded();
            for (int round = 0; round < 3; round++) {
                box.stop();
                box.fork().stop();
                box = box.resume();
            }
            Eventually.holds(() -> assertThat(megabytes.getAsLong() - empty).isBetween(180L, 300L));
            server.clear();
            Eventually.holds(() -> assertThat(megabytes.getAsLong() - empty).isLessThan(30));
        }
    }

    @Test
    void aSnapshotOfABuiltInImageIsExportedWhole(@TempDir Path directory) throws IOException {
        try (TestServer server = new TestServer().open()) {
            Box box = server.api().create();
            box.sh("echo kept > f; sudo rm /usr/bin/yes").succeeded();
            Shell shell = server.shell().in(directory).with("ID", box.snapshot());
            Box imported = server.api()
                    .createFrom(shell.bash("\"$GLOVEBOX\" snapshots export $ID | \"$GLOVEBOX\" snapshots import")
                            .succeeded()
                            .strip());
            assertThat(imported.sh("cat f; ls /usr/bin/yes 2> /dev/null; id -un; sudo id -un; node -p 6*7")
                            .succeeded())
                    .isEqualTo("kept\nubuntu\nroot\n42\n");
        }
    }

    @Test
    void aFullDiskIsRefusedByNameAndHarmsNoSnapshot() throws IOException {
        try (TestServer server =
                new TestServer("--disk-reserve", "256M").onFilesystemOf("2G").open()) {
            Box box = server.api().create();
            box.sh("echo safe > f").succeeded();
            box.stop();
            Path filler = server.data().resolve("filler");
            assertThat(new Shell()
                            .run("dd", "if=/dev/zero", "bs=1M", "of=" + filler)
                            .err())
                    .contains("No space left");
            for (Api.Reply reply : List.of(
                    server.api().post("/v3/sandboxes", ""),
                    server.api().get(box.sandboxPath() + "?resume=true"),
                    server.api().post(box.sandboxPath() + "/fork", ""))) {
                assertThat(reply.refused(429, "host_full")).contains("the host is full");
            }
            Files.delete(filler);
            assertThat(box.resume().read("f").body()).isEqualTo("safe\n");
        }
    }
}
