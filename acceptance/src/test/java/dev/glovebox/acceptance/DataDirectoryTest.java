package dev.glovebox.acceptance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A data directory has all that its sandboxes need, whatever becomes of the cache or of the host's KVM. */
@Tag("slow")
class DataDirectoryTest {
    @Test
    void deletingTheCacheLosesNothingThatIsStoppedPausedOrRunning(@TempDir Path directory) throws IOException {
        Path cache = directory.resolve("cache");
        new Shell()
                .in(directory)
                .with("SHARED", BareNode.SHARED_CACHE)
                .bash("""
                mkdir -p cache/v1/{builds,current}
                for link in "$SHARED"/v1/current/{universal,runsc}-????????; do
                  cp -a "$link" cache/v1/current
                  cp -al "$(readlink -f "$link")" cache/v1/builds 2> /dev/null || cp -aT "$(readlink -f "$link")" "cache/v1/current/$(readlink "$link")"
                done""")
                .succeeded();
        // A mirror that is not there, so that nothing can be built again.
        try (TestServer server = new TestServer(
                        "--cache-dir", cache.toString(), "--debian-mirror", "file://" + directory.resolve("none"))
                .open()) {
            Box stopped = server.api().create();
            stopped.sh("echo stopped > f").succeeded();
            stopped.stop();
            Box paused = server.api().create();
            paused.sh("echo paused > /dev/shm/f").succeeded();
            paused.pause();
            Box running = server.api().create();

            new Shell().run("rm", "-r", cache).succeeded();
            assertThat(running.sh("node -p 6*7").succeeded()).isEqualTo("42\n");
            assertThat(server.api().create().sh("echo new").succeeded()).isEqualTo("new\n");
            server.terminate();
            server.start();
            assertThat(stopped.resume().sh("cat f; node -p 6*7").succeeded()).isEqualTo("stopped\n42\n");
            assertThat(paused.sh("cat /dev/shm/f").succeeded()).isEqualTo("paused\n");
        }
    }

    @Test
    void itKeepsItsBoundaryOrTheServerSaysWhyItCannot() throws IOException {
        assumeTrue(Kvm.problem("qemu").isPresent() && Kvm.problem("firecracker").isPresent(), "this host has KVM");
        try (TestServer server = new TestServer().open()) {
            Path record = server.data().resolve("machine/isolation.json");
            server.api().create().stop();
            server.terminate();
            assertThat(server.start("--isolation", "auto").log())
                    .contains("gvisor, because the data directory has been");
            server.terminate();
            Files.delete(record);
            assertThat(server.start("--isolation", "auto").log())
                    .contains("gvisor, because the data directory's disks");
            server.terminate();

            // As after a restart of a host whose KVM worked before.
            Files.writeString(record, "\"FIRECRACKER\"");
            assertThat(serveRefuses(server)).contains("is served with --isolation firecracker, but");
            server.start("--isolation", "qemu-emulated").api().create().stop();
            server.terminate();
            assertThat(serveRefuses(server)).contains("emulation is never chosen automatically");
            Files.delete(record);
            assertThat(serveRefuses(server)).contains("disks that were written under a microVM, but KVM is not usable");
        }
    }

    private static String serveRefuses(TestServer server) {
        Shell.Result result =
                new Shell().run("timeout", "60", Shell.GLOVEBOX, "serve", "--data-dir", server.data(), "--listen", "0");
        assertThat(result.exitCode()).as(result.err()).isEqualTo(1);
        return result.err();
    }
}
