package dev.glovebox.acceptance;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** Live clones and pauses. What they do on the network is in every-driver.test.ts. */
interface MemoryContract extends OnDriver {
    @Test
    default void aPausedSandboxHasNothingOnTheHostAndItsCommandCarriesOnUnbilled() throws InterruptedException {
        Set<String> before = Traces.onHost();
        Box box = api().create();
        String command = box.detach(
                "mkfifo go; kept=$$; echo before $kept; touch started; read line < go; echo $line $kept; exit 3",
                Map.of());
        box.awaitFile("started");
        box.pause();
        Traces.assertNothingAddedSince(before);
        long billed = box.billedMillis();
        Thread.sleep(1500);

        long asked = System.currentTimeMillis();
        long told = Long.parseLong(
                box.sh("echo after > go; date +%s%3N").succeeded().strip());
        assertThat(told).isBetween(asked - 1000, System.currentTimeMillis() + 1000);
        Box.Run run = box.await(command);
        assertThat(run.exitCode()).isEqualTo(3);
        assertThat(run.out()).matches("before (\\d+)\nafter \\1\n");
        assertThat(box.isPaused()).isFalse();
        assertThat(box.billedMillis() - billed).isBetween(1L, System.currentTimeMillis() - asked);
    }

    @Test
    default void stoppingAPausedSandboxKeepsItsUnsyncedFiles() {
        Box box = api().create();
        box.sh("echo kept > f").succeeded();
        box.pause();
        box.stop();
        assertThat(box.resume().read("f").body()).isEqualTo("kept\n");
    }

    @Test
    default void aCloneHasTheSourcesFilesAndProgramsAndOutlivesIt() {
        Box source = api().create();
        source.sh("echo shared | tee f > /dev/shm/f; sleep 777 > /dev/null 2>&1 &")
                .succeeded();
        Box clone = source.forkLive(1).getFirst();
        clone.sh("echo clone | tee -a f >> /dev/shm/f").succeeded();
        assertThat(source.sh("cat f /dev/shm/f; pkill -x sleep").succeeded()).isEqualTo("shared\nshared\n");

        api().delete(source.sandboxPath()).ok();
        assertThat(clone.sh("cat /dev/shm/f; pgrep -cx sleep").succeeded()).isEqualTo("shared\nclone\n1\n");
        clone.stop();
        assertThat(clone.resume().read("f").body()).isEqualTo("shared\nclone\n");
    }

    /** A microVM can save a deleted file. Neither can share a drive that is being written. */
    @Test
    default void aCaptureThatFailsLeavesTheSourceRunningAndMakesNoClone() {
        api().post("/v1/drives/data", Map.of("maxSizeBytes", 64 << 20)).created();
        Box source = api().create(isMicroVm() ? Map.of("mounts", Map.of("/data", Map.of("drive", "data"))) : Map.of());
        String command = source.detach(
                "echo held > gone; exec 3< gone; rm gone; mkfifo go; touch started; read line < go; cat <&3", Map.of());
        source.awaitFile("started");

        assertThat(api().post(source.sandboxPath() + "/fork", Map.of("live", true, "count", 2))
                        .refused(409, "capture_failed"))
                .contains("carries on", isMicroVm() ? "drive" : "gone");
        assertThat(api().all("sandboxes")).hasSize(1);
        source.sh("echo > go").succeeded();
        assertThat(source.await(command).succeeded()).isEqualTo("held\n");
    }
}
