package dev.glovebox.acceptance;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Ordinary programs that want too much. Each meets a limit that is named, and harms nothing else. */
interface LimitContract extends OnDriver {
    int PROCESSES = 100;

    @Test
    default void endlessOutputWithNobodyReadingMeetsTheOutputLimit() {
        Box box = api().create();
        Box.Run run = box.await(box.detach("echo first; yes", Map.of()));
        assertThat(List.of(run.exitCode(), run.limit())).containsExactly(137, "output");
        assertThat(run.out()).startsWith("first\ny\n").hasSizeBetween((8 << 20) - 65_536, 8 << 20);
        assertThat(run.err()).contains("output limit of 8 MiB");
        assertThat(box.sh("pgrep -x yes || echo gone").succeeded()).isEqualTo("gone\n");
    }

    @Test
    default void aForkBombMeetsTheProcessLimit() {
        Box neighbour = api().create();
        Box box = api().create();
        box.sh("echo kept > before").succeeded();
        String bomb =
                box.detach("bash -c 'bomb() { bomb | bomb & }; bomb' 2> errors; exec tail -f /dev/null", Map.of());
        Eventually.holds(() -> assertThat(box.read("errors").body()).contains("Resource temporarily unavailable"));
        assertThat(neighbour.sh("echo fine").succeeded()).isEqualTo("fine\n");
        api().post(bomb + "/kill", Map.of("signal", 9)).ok();
        Box.Run run = box.await(bomb);
        assertThat(run.limit()).isEqualTo("processes");
        assertThat(run.err()).contains("process limit of " + PROCESSES);
        assertThat(box.sh("cat before; pgrep -cx bash || true").succeeded()).isEqualTo("kept\n0\n");
    }

    @Test
    default void fillingMemoryMeetsTheMemoryLimit() {
        Box neighbour = api().create();
        Box box = api().create(Map.of("persistent", false, "resources", Map.of("memory", 256)));
        // A mapped file is not memory that the guest holds.
        box.sh(
                        "echo kept > before; truncate -s 1G big; python3 -c 'import mmap, time; f = open(\"big\", \"r+b\"); m = mmap.mmap(f.fileno(), 0); m[::2**20]; time.sleep(1)'")
                .succeeded();
        Box.Run run = box.sh("node -e 'for (const all = []; ; ) all.push(Buffer.alloc(2 ** 22, 1))'");
        assertThat(List.of(run.exitCode(), run.limit())).containsExactly(137, "memory");
        assertThat(run.err()).contains("memory limit of 256 MiB");
        assertThat(neighbour.sh("echo fine").succeeded()).isEqualTo("fine\n");
        assertThat(box.sh("cat before").succeeded()).isEqualTo("kept\n");
    }

    @Test
    default void fillingTheDiskMeetsTheDiskLimit() throws IOException {
        Box neighbour = api().create();
        Box box = api().create();
        Box.Run run = box.sh("echo kept > before; fallocate -l 1800M most; cat /dev/zero > rest");
        assertThat(run.limit()).isEqualTo("disk");
        assertThat(run.err()).contains("No space left on device", "disk limit of 2 GiB");
        assertThat(box.upload(Box.archive("vercel/before", 0644, new byte[30_000_000]))
                        .refused(422, "limit_reached"))
                .contains("disk limit of 2 GiB");
        assertThat(neighbour.sh("echo fine > f; cat f").succeeded()).isEqualTo("fine\n");
        box.stop();
        assertThat(box.resume().sh("rm rest; cat before").succeeded()).isEqualTo("kept\n");
    }

    @Test
    default void aDiskWithNoInodeLeftResumesAndItsFilesCanBeDeleted() throws IOException {
        // A small disk, since each file takes a while under emulation.
        try (TestServer small = new TestServer("--isolation", isolation(), "--disk-size", "64M").open()) {
            Box box = small.api().create();
            String fill = "mkdir -p many; cd many; seq 5000 | xargs touch";
            for (int round = 0; round < 2; round++) {
                assertThat(box.sh("sudo rm -f /etc/sudoers.d/glovebox-trust; " + fill)
                                .err())
                        .contains("No space left on device");
                box.stop();
                box = box.resume();
            }
            assertThat(box.sh("rm -r many; echo room > f; cat f").succeeded()).isEqualTo("room\n");
        }
    }

    @Test
    default void theGuestGetsTheCpusAndMemoryThatWereAskedFor() {
        Box box = api().create(Map.of("resources", Map.of("vcpus", 1)));
        assertThat(box.sh("nproc").succeeded()).isEqualTo("1\n");
        assertThat(Integer.parseInt(
                        box.sh("free -m | awk '/Mem/ { printf $2 }'").succeeded()))
                .isBetween(1900, 2048);
        String quota = new Shell()
                .bash("find /sys/fs/cgroup -path '*/" + box.id()
                        + "/*' '(' -name cpu.max -o -name cpu.cfs_quota_us ')' -exec cat {} +")
                .succeeded();
        assertThat(quota).matches("100000( 100000)?\n");
    }
}
