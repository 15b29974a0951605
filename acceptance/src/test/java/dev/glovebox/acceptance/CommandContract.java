package dev.glovebox.acceptance;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

interface CommandContract extends OnDriver {
    @Test
    default void streamsBothOutputsAndTheExitCode() {
        Box box = api().create(Map.of("env", Map.of("A", "sandbox", "B", "sandbox")));
        Box.Run run = box.sh(
                "echo $A $B $PWD; echo oops > /dev/stderr; exit 3",
                Map.of("env", Map.of("B", "a 'b' $c"), "cwd", "/tmp"));
        assertThat(List.of(run.exitCode(), run.out(), run.err()))
                .containsExactly(3, "sandbox a 'b' $c /tmp\n", "oops\n");
        assertThat(box.sh("kill -TERM $$").exitCode()).isEqualTo(143);
        assertThat(box.sh("seq 500000").succeeded())
                .isEqualTo(IntStream.rangeClosed(1, 500_000)
                        .mapToObj(n -> n + "\n")
                        .collect(Collectors.joining()));

        assertThat(api().post(box.path() + "/cmd", Map.of("command", "no-such-program"))
                        .refused(400, "executable_not_found"))
                .contains("no-such-program");
        assertThat(api().post(box.path() + "/cmd", Map.of("command", "true", "cwd", "/nowhere"))
                        .refused(400, "command_not_started"))
                .contains("/nowhere");
        assertThat(api().get(box.path() + "/cmd").ok().path("commands")).hasSize(3);
    }

    @Test
    default void aCharacterWrittenInTwoPartsArrivesWholeLiveAndOnReplay() {
        Box box = api().create();
        Box.Run live = box.sh("printf '\\342\\202'; sleep 0.2; printf '\\254'");
        assertThat(live.succeeded()).isEqualTo("€");
        assertThat(box.await(box.path() + "/cmd/" + live.command().path("id").asText())
                        .out())
                .isEqualTo("€");
    }

    @Test
    default void aBackgroundChildNeitherHoldsUpItsCommandNorDiesWithIt() {
        Box box = api().create();
        assertThat(box.sh("sleep 300 & echo up").succeeded()).isEqualTo("up\n");
        box.sh("(sleep 1; seq 100000; echo alive > late) &").succeeded();
        box.awaitFile("late");
        assertThat(box.sh("pgrep -cfx 'sleep 300'").succeeded()).isEqualTo("1\n");
    }

    @Test
    default void theExitCodeAndEveryByteSurviveACutLink() {
        Box box = api().create();
        String command = box.detach("echo before; touch started; sleep 5; echo after; exit 7", Map.of());
        box.awaitFile("started");
        String cut = new Shell()
                .run(
                        "nsenter",
                        "--net",
                        "--target",
                        Traces.runtimeOf(box.id()),
                        "ss",
                        "--kill",
                        "--tcp",
                        "--numeric",
                        "state",
                        "established")
                .succeeded();
        assertThat(cut).as("connections that were cut").contains(":26661");
        Box.Run run = box.await(command);
        assertThat(List.of(run.exitCode(), run.out())).containsExactly(7, "before\nafter\n");
    }

    @Test
    default void aCommandCanBeReadAfterItsSandboxHasStoppedWithNothingBooted() {
        Box box = api().create();
        String command = box.detach("echo hi", Map.of());
        String interrupted = box.detach("echo begun; touch started; sleep 300", Map.of());
        box.await(command);
        box.awaitFile("started");
        box.stop();
        assertThat(box.await(command).succeeded()).isEqualTo("hi\n");
        assertThat(List.of(
                        box.await(interrupted).exitCode(),
                        box.await(interrupted).out()))
                .containsExactly(137, "begun\n");
        assertThat(api().get(box.sandboxPath()).ok().at("/sandbox/status").asText())
                .isEqualTo("stopped");
        assertThat(Traces.processesOf(box.id())).isEmpty();
        api().post(box.path() + "/cmd", Map.of("command", "true")).refused(410, "sandbox_stopped");
    }

    @Test
    default void stdinArrivesOnceEvenIfResentAndIsEmptyUnlessAskedFor() {
        Box box = api().create();
        String command = box.detach("wc -c", Map.of("attachStdin", true));
        Function<Map<String, ?>, Long> send = body ->
                api().post(command + "/stdin", body).ok().path("bytesWritten").asLong();
        assertThat(send.apply(Map.of())).isZero();
        assertThat(send.apply(Map.of("offset", 0, "data", new byte[150_000]))).isEqualTo(150_000);
        assertThat(send.apply(Map.of("offset", 0, "data", new byte[150_000]))).isEqualTo(150_000);
        api().post(command + "/stdin", Map.of("offset", 160_000, "data", new byte[1]))
                .refused(400, "bad_request");
        assertThat(send.apply(Map.of("offset", 100_000, "data", new byte[100_000], "close", true)))
                .isEqualTo(200_000);
        assertThat(box.await(command).succeeded()).isEqualTo("200000\n");
        api().post(command + "/stdin", Map.of("data", new byte[1])).refused(400, "command_stdin_unavailable");
        assertThat(box.sh("cat").succeeded()).isEmpty();
    }

    @Test
    default void killingOrTimingOutACommandLeavesNoneOfItsProcesses() {
        Box box = api().create();
        for (int signal : List.of(2, 9, 15)) {
            String command = box.detach("sleep 301 & setsid sleep 302 & sudo sleep 303 & wait", Map.of());
            Eventually.holds(() -> assertThat(box.sh("pgrep -cx sleep").out()).isEqualTo("3\n"));
            api().post(command + "/kill", Map.of("signal", signal)).ok();
            assertThat(box.await(command).exitCode()).isEqualTo(128 + signal);
            assertThat(box.sh("pgrep -ax sleep").out()).isEmpty();
            api().post(command + "/kill", Map.of("signal", signal)).ok();
        }
        Box.Run run = box.sh("sleep 301 & sleep 302 & wait", Map.of("timeout", 1500));
        assertThat(List.of(run.exitCode(), run.limit())).containsExactly(137, "command_timeout");
        assertThat(run.err()).contains("timeout of 1.5s");
        assertThat(box.sh("pgrep -ax sleep").out()).isEmpty();
    }

    @Test
    default void sudoWorksInAShellForTheDefaultUserOnly() {
        Box box = api().create();
        assertThat(box.sh("cd /tmp; echo in | A=kept sudo -E sh -c 'cat; id -u; echo $SUDO_USER $A; pwd'")
                        .succeeded())
                .isEqualTo("in\n0\nubuntu kept\n/tmp\n");
        assertThat(box.sh("sudo sh -c 'exit 9'").exitCode()).isEqualTo(9);
        assertThat(box.sh("useradd -m other; echo $USER $SUDO_USER", Map.of("sudo", true))
                        .succeeded())
                .isEqualTo("root ubuntu\n");
        Box.Run other = box.sh("sudo -u other -- sh -c 'id -un; sudo -n id -u'");
        assertThat(other.out()).isEqualTo("other\n");
        assertThat(other.exitCode()).isNotZero();
    }
}
