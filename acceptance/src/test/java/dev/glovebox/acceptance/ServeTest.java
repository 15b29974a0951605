package dev.glovebox.acceptance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Starting, stopping and killing the server itself. */
@Tag("slow")
class ServeTest {
    @ParameterizedTest
    @CsvSource({"gvisor, helper", "gvisor, server", "qemu-emulated, helper"})
    void whenEitherProcessIsKilledTheOtherEndsAndTheNextServerAdoptsTheSandboxes(String isolation, String victim)
            throws IOException {
        try (TestServer server = new TestServer("--isolation", isolation).open()) {
            Box box = server.api().create();
            String command =
                    box.detach("touch started; for i in $(seq 40); do echo $i; sleep 0.1; done; exit 7", Map.of());
            Box brief = server.api().create(Map.of("timeout", 2000));
            box.awaitFile("started");
            server.kill(victim.equals("helper") ? server.helper() : server.server());
            assertThat(Traces.processesOf(box.id())).isNotEmpty();

            server.start();
            Box.Run run = box.await(command);
            assertThat(run.exitCode()).isEqualTo(7);
            assertThat(run.out().lines())
                    .isEqualTo(IntStream.rangeClosed(1, 40)
                            .mapToObj(Integer::toString)
                            .toList());
            assertThat(box.sh("ls").succeeded()).isEqualTo("started\n");
            Eventually.holds(() ->
                    assertThat(brief.session().path("stopReason").asText()).isEqualTo("timeout"));
        }
    }

    @Test
    void sigtermKeepsFilesWhichOpenOnlyUnderTheKindOfKernelThatWroteThem() throws IOException {
        try (TestServer server = new TestServer().open()) {
            Box box = server.api().create();
            box.sh("echo kept > f").succeeded();
            assertThat(new Shell()
                            .glovebox("serve", "--data-dir", server.data(), "--isolation", "gvisor")
                            .err())
                    .contains("another server is using");
            assertThat(server.terminate()).isZero();
            assertThat(Traces.processesOf(box.id())).isEmpty();

            server.start("--isolation", "qemu-emulated");
            assertThat(server.log()).contains("does not count emulation as a security boundary");
            assertThat(server.api().get(box.sandboxPath() + "?resume=true").refused(422, "sandbox_start_failed"))
                    .contains("written under gVisor");
            Box fromVm = server.api().create();
            server.terminate();

            server.start();
            assertThat(box.resume().read("f").body()).isEqualTo("kept\n");
            assertThat(server.api().get(fromVm.sandboxPath() + "?resume=true").refused(422, "sandbox_start_failed"))
                    .contains("written under a microVM");
        }
    }

    @Test
    void aFullHostRefusesNewWorkAndSparesRunningSandboxes() throws IOException {
        try (TestServer server = new TestServer("--max-sandboxes", "1").open()) {
            Box box = server.api().create();
            assertThat(server.api().post("/v3/sandboxes", "").refused(429, "host_full"))
                    .contains("--max-sandboxes");
            assertThat(server.api().get("/v2/sandboxes").ok().path("sandboxes")).hasSize(1);
            assertThat(box.sh("echo fine").succeeded()).isEqualTo("fine\n");
            box.stop();
            assertThat(server.api().create().sh("echo room").succeeded()).isEqualTo("room\n");
        }
    }

    @Test
    void aGuestThatKeepsWritingIsStoppedBeforeTheHostsDiskIsGone() throws IOException {
        try (TestServer server = new TestServer().open()) {
            Box writer = server.api().create();
            Box quiet = server.api().create();
            server.kill(server.helper());
            // A reserve that this host is already far below.
            server.start("--disk-reserve", "1000T");
            assertThat(server.api().post("/v3/sandboxes", "").refused(429, "host_full"))
                    .contains("--disk-reserve");
            Box.Run run = writer.sh(
                    "for i in $(seq 200); do dd if=/dev/zero of=$i bs=1M count=4 conv=fsync status=none; sleep 0.1; done");
            assertThat(List.of(run.exitCode(), run.limit())).containsExactly(137, "host_disk");
            assertThat(quiet.sh("echo fine").succeeded()).isEqualTo("fine\n");
        }
    }

    @Test
    void theHostsOwnLimitsHoldWhereAGvisorGuestsDoNot() throws IOException {
        try (TestServer server = new TestServer("--max-processes", "16").open()) {
            Box box = server.api().create();
            Box.Run run = box.sh("for i in $(seq 1000); do sleep 100 & done; wait", Map.of("sudo", true));
            assertThat(List.of(run.exitCode(), run.limit())).containsExactly(137, "processes");

            // One system call takes it all, so the agent cannot step in.
            server.api()
                    .send("PATCH", box.sandboxPath(), Map.of("resources", Map.of("memory", 256)))
                    .ok();
            run = box.resume()
                    .sh(
                            "echo kept > f; python3 -c 'import mmap; m = mmap.mmap(-1, 2**30); open(\"/dev/zero\", \"rb\", 0).readinto(m)'");
            assertThat(List.of(run.exitCode(), run.limit())).containsExactly(137, "memory");
            assertThat(run.err()).contains("the sandbox was stopped");
            assertThat(box.resume().sh("cat f").succeeded()).isEqualTo("kept\n");
        }
    }

    @Test
    void clientsReachAServerOverTlsOnlyIfTheyCanVerifyIt(@TempDir Path directory) throws IOException {
        new Shell().in(directory).bash("""
                openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -keyout key.pem -out cert.pem -days 1 \\
                  -subj /CN=glovebox -addext subjectAltName=IP:127.0.0.1
                openssl genpkey -algorithm ec -pkeyopt ec_paramgen_curve:P-256 -out other.pem
                """).succeeded();
        String certificate = directory.resolve("cert.pem").toString();
        String sdk = "eval \"$(\"$GLOVEBOX\" env)\"; node acceptance/src/test/node/project.ts";
        try (TestServer server = new TestServer(
                        "--tls-cert",
                        certificate,
                        "--tls-key",
                        directory.resolve("key.pem").toString())
                .open()) {
            assertThat(server.url()).startsWith("https://");
            assertThat(server.shell()
                            .with("GLOVEBOX_CA_FILE", certificate)
                            .bash(sdk)
                            .succeeded())
                    .contains("225");
            assertThat(server.shell()
                            .with("GLOVEBOX_CA_FILE", certificate)
                            .glovebox("run", "echo", "hi")
                            .succeeded())
                    .isEqualTo("hi\n");
            assertThat(server.shell()
                            .with("NODE_TLS_REJECT_UNAUTHORIZED", "0")
                            .bash(sdk)
                            .err())
                    .contains("self-signed certificate");
            assertThat(server.shell().glovebox("run", "true").err()).contains("cannot reach");
            server.shell().with("HOSTS_OWN", certificate).bash("""
                    unshare --mount sh -ec 'mount --bind "$HOSTS_OWN" /etc/ssl/certs/ca-certificates.crt; "$GLOVEBOX" ls'
                    """).succeeded();
            String otherName = server.url().replace("127.0.0.1", "localhost");
            assertThat(server.shell()
                            .with("GLOVEBOX_CA_FILE", certificate)
                            .with("GLOVEBOX_URL", otherName)
                            .bash(sdk)
                            .err())
                    .contains("ALTNAME");
        }
        assertThat(new Shell()
                        .glovebox(
                                "serve",
                                "--data-dir",
                                directory.resolve("data"),
                                "--isolation",
                                "gvisor",
                                "--listen",
                                "0",
                                "--tls-cert",
                                certificate,
                                "--tls-key",
                                directory.resolve("other.pem"))
                        .err())
                .contains("does not belong");
    }

    @ParameterizedTest
    @ValueSource(strings = {"qemu", "firecracker"})
    void askingForKvmNeverFallsBackToAWeakerBoundary(String isolation, @TempDir Path directory) {
        assumeTrue(Kvm.problem("qemu").isPresent() && Kvm.problem("firecracker").isPresent(), "this host has KVM");
        Shell.Result result = new Shell()
                .glovebox("serve", "--data-dir", directory, "--isolation", isolation, "--firecracker-dir", directory);
        assertThat(result.exitCode()).isEqualTo(1);
        assertThat(result.err()).contains("--isolation " + isolation + " needs KVM");
        assertThat(new Shell().glovebox("doctor").succeeded())
                .containsPattern("isolation: +gvisor")
                .contains("KVM is not usable", "nested virtualization", "SMT");
    }

    @Test
    void aFirecrackerReleaseWithAnotherChecksumIsNotInstalled(@TempDir Path directory) throws IOException {
        Files.writeString(
                Files.createDirectory(directory.resolve("v1.16.1")).resolve("firecracker-v1.16.1-x86_64.tgz"),
                "something else");
        Shell.Result result = new Shell()
                .glovebox(
                        "doctor",
                        "--install-firecracker",
                        "--firecracker-mirror",
                        "file://" + directory,
                        "--cache-dir",
                        directory.resolve("cache"));
        assertThat(result.exitCode()).isEqualTo(1);
        assertThat(result.err()).contains("did NOT match");
        assertThat(directory.resolve("cache/v1/builds")).isEmptyDirectory();
    }
}
