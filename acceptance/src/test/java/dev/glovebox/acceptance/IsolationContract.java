package dev.glovebox.acceptance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

interface IsolationContract extends OnDriver {
    @Test
    default void theGuestHasAKernelOfItsOwn() {
        Box box = api().create();
        assertThat(box.sh("uname -r").succeeded().strip()).isNotEqualTo(System.getProperty("os.version"));
        assertThat(box.sh(isMicroVm() ? "uname -r" : "sudo dmesg").succeeded())
                .contains(isMicroVm() ? "-cloud-amd64" : "gVisor");
    }

    @Test
    default void theGuestSeesNothingOfTheHostOrOfAnotherSandbox(@TempDir Path onHost) throws IOException {
        Path hostFile = Files.writeString(onHost.resolve("file"), TestServer.HOST_SECRET);
        Box other = api().create(Map.of("env", Map.of("OTHER", "theirs")));
        other.sh("echo x > /tmp/theirs; echo x > /dev/shm/theirs; sleep 777 &").succeeded();

        String seen = api().create()
                .sh(
                        "ls /tmp /dev/shm; ls '%s' 2>&1; ps -eo args; cat /proc/[0-9]*/environ /proc/cmdline /proc/mounts /etc/hosts /etc/hostname; env"
                                .formatted(hostFile),
                        Map.of("sudo", true))
                .succeeded();
        assertThat(seen)
                .contains("No such file or directory", "SUDO_USER=ubuntu")
                .doesNotContain(
                        TestServer.HOST_SECRET,
                        "theirs",
                        "sleep 777",
                        "java",
                        server().data().toString(),
                        server().api().token(),
                        other.id());
    }

    @Test
    default void theGuestsNamespaceHasNoWayOut() {
        long runtime = Traces.runtimeOf(api().create().id());
        Function<String, String> inside = script -> new Shell()
                .run("nsenter", "--net", "--target", runtime, "sh", "-c", script)
                .succeeded();
        assertThat(Api.parse(inside.apply("ip -json link")).findValuesAsText("ifname"))
                .containsExactlyInAnyOrder("lo", "link0", isMicroVm() ? "link1" : "eth0");
        assertThat(inside.apply("ip link"))
                .as("no link has its other end elsewhere")
                .doesNotContain("link-netns");
        assertThat(inside.apply("ip route").lines())
                .isNotEmpty()
                .allMatch(route -> route.startsWith("198.18.0.") || route.startsWith("local default dev lo"));
        assertThat(inside.apply("nft list ruleset")).contains("policy drop");
    }

    @Test
    default void byDefaultNothingGetsOutOfARunEvenForGuestRoot() {
        // The whole of Glovebox runs in a namespace with no uplink, beside one listener that the guest must not reach.
        String printed = new Shell()
                .with("GLOVEBOX", Shell.GLOVEBOX)
                .with("ISOLATION", isolation())
                .run("unshare", "--net", "bash", "-euc", """
                ip link set lo up
                ip address add 192.0.2.1/32 dev lo
                node -e 'require("http").createServer((q, r) => { console.log("listener got", q.url); r.end(); }).listen(8080)' &
                trap "kill $!" EXIT
                curl -fs --retry 20 --retry-connrefused --noproxy '*' http://192.0.2.1:8080/from-host
                "$GLOVEBOX" run --isolation "$ISOLATION" -- sudo sh -c '
                  for host in 192.0.2.1 198.18.0.1 127.0.0.1 listener.test; do
                    curl -s --max-time 60 "http://$host:8080/from-guest"; echo "$host $?"
                  done'
                """)
                .succeeded();
        // 7 is a refusal and 6 a failed look-up; a timeout would be 28.
        assertThat(printed.lines())
                .containsExactly(
                        "listener got /from-host", "192.0.2.1 7", "198.18.0.1 7", "127.0.0.1 7", "listener.test 6");
    }

    @Test
    default void theAgentAnswersOnlyACallerWithTheSessionsKey() {
        Box box = api().create();
        String answer = new Shell()
                .run("nsenter", "--net", "--target", Traces.runtimeOf(box.id()), "bash", "-c", """
                exec 3<> /dev/tcp/%s/26661 && echo connected
                printf 'GBX\\1%%032d\\26\\0\\0\\0\\4\\0\\0\\0\\0' 0 >&3
                cat <&3 2> /dev/null | wc -c
                """.formatted(
                                isMicroVm() ? "198.18.0.6" : "198.18.0.2"))
                .succeeded();
        assertThat(answer).isEqualTo("connected\n0\n");
        assertThat(box.sh("echo still here").succeeded()).isEqualTo("still here\n");
    }

    @Test
    default void aGuestThatDiesFailsItsCommandsAndKeepsItsSyncedFiles() {
        Box box = api().create();
        String command = box.detach("echo kept > f; sync; touch started; sleep 300", Map.of());
        box.awaitFile("started");
        ProcessHandle.of(Traces.runtimeOf(box.id())).orElseThrow().destroyForcibly();
        Box.Run run = box.await(command);
        assertThat(run.exitCode()).isEqualTo(137);
        assertThat(run.err()).contains("kernel ended unexpectedly");
        assertThat(box.resume().read("f").body()).isEqualTo("kept\n");
        assertThat(box.session().path("status").asText()).isEqualTo("failed");
    }

    @Test
    default void aMicroVmRunsUnprivilegedAndItsGuestCannotCutOffTheAgent() throws IOException {
        assumeTrue(isMicroVm(), "only a microVM has a second network interface and a uid of its own");
        Box box = api().create();
        long qemu = Traces.runtimeOf(box.id());
        assertThat(Traces.status(qemu, "Uid"))
                .isNotIn("0", Traces.status(server().server().pid(), "Uid"));
        assertThat(List.of(
                        Traces.status(qemu, "Seccomp"),
                        Traces.status(qemu, "NoNewPrivs"),
                        Traces.status(qemu, "CapBnd")))
                .containsExactly("2", "1", "0".repeat(16));
        box.sh("ip link set eth0 down; ip route flush table all", Map.of("sudo", true))
                .succeeded();
        assertThat(box.sh("ls /sys/class/net").succeeded()).isEqualTo("eth0\nlo\n");
    }
}
