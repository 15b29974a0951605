package dev.glovebox.acceptance;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RunCommandTest {
    @RegisterExtension
    static final TestServer SERVER = new TestServer();

    @TempDir
    Path directory;

    @Test
    void withNoServerItStartsItsOwnAndLeavesNothingRunning() {
        Shell.Result result = new Shell()
                .input("from stdin")
                .glovebox(
                        "run",
                        "--",
                        "node",
                        "-e",
                        "console.log(process.version, fs.readFileSync(0, 'utf8')); console.error('é'); process.exit(42)");
        assertThat(result.out()).matches("v24\\.\\S+ from stdin\n");
        assertThat(List.of(result.exitCode(), result.err())).containsExactly(42, "é\n");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void itsOwnServerEndsWhenItIsSignalled(boolean forcibly) throws IOException {
        Set<String> before = Traces.onHost();
        Process process = new Shell()
                .builder(Shell.GLOVEBOX, "run", "--isolation", "gvisor", "sh", "-c", "echo up; sleep 300")
                .start();
        assertThat(process.inputReader(UTF_8).readLine()).isEqualTo("up");
        assertThat(
                        forcibly
                                ? process.toHandle().destroyForcibly()
                                : process.toHandle().destroy())
                .isTrue();
        assertThat(process.onExit().join().exitValue()).isEqualTo(forcibly ? 137 : 143);
        Traces.assertNothingAddedSince(before);
    }

    @Test
    void copiesFilesInAndOutAndDeletesItsSandbox() throws IOException {
        new Shell()
                .in(directory)
                .bash(
                        "mkdir -p 'my app/lib'; echo a > 'my app/lib/é'; ln -s lib/é 'my app/link'; printf '#!/bin/sh\\necho $1' > tool; chmod +x tool")
                .succeeded();
        SERVER.shell()
                .in(directory)
                .with("PASSED", "on")
                .glovebox(
                        "run",
                        "--copy",
                        "my app",
                        "--copy",
                        "tool:/tmp/bin/",
                        "--copy",
                        "tool:/tmp",
                        "--output",
                        "/tmp/tool:my app",
                        "--env",
                        "A=b=c",
                        "--env",
                        "PASSED",
                        "--output",
                        "out",
                        "--output",
                        "/tmp/single:renamed.txt",
                        "--",
                        "sh",
                        "-c",
                        "mkdir -p out/empty; cat 'my app/link' > out/-a; ln -s /etc/passwd out/link; cp /tmp/bin/tool out; /tmp/bin/tool $A$PASSED@ > /tmp/single")
                .succeeded();
        assertThat(directory.resolve("out/-a")).hasContent("a");
        assertThat(directory.resolve("out/empty")).isEmptyDirectory();
        assertThat(directory.resolve("out/tool")).isExecutable();
        assertThat(directory.resolve("my app/tool")).isExecutable();
        assertThat(directory.resolve("out/link")).doesNotExist();
        assertThat(directory.resolve("renamed.txt")).hasContent("b=con@");
        assertThat(SERVER.api().get("/v2/sandboxes").ok().path("sandboxes")).isEmpty();
    }

    @Test
    void passesBinaryDataThroughUnchanged() {
        assertThat(SERVER.shell()
                        .in(directory)
                        .bash("head -c 5000000 /dev/urandom > in; \"$GLOVEBOX\" run cat < in | cmp - in && echo same")
                        .succeeded())
                .isEqualTo("same\n");
        assertThat(SERVER.shell()
                        .bash("\"$GLOVEBOX\" run yes | head -1 || echo ${PIPESTATUS[0]}")
                        .succeeded())
                .isEqualTo("y\n141\n");
        assertThat(SERVER.shell().bash("\"$GLOVEBOX\" run head -1 < <(yes)").succeeded())
                .isEqualTo("y\n");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            --timeout 1s sleep 60            | 124 | timeout of 1s
            no-such-program                  | 127 | not found
            /etc/hosts                       | 126 | Permission denied
            --output missing true            | 125 | No such file
            --output missing false           | 1   | No such file
            --copy missing true              | 125 | missing: no such file
            --image nothing true             | 125 | no image 'nothing'
            --isolation qemu true            | 125 | embedded server
            --timeout 5 true                 | 2   | such as 30s
            """)
    void aFailureHasItsOwnExitCodeAndAPlainMessage(String arguments, int exitCode, String message) {
        Shell.Result result = SERVER.shell().in(directory).bash("\"$GLOVEBOX\" run " + arguments);
        assertThat(result.exitCode()).as(result.err()).isEqualTo(exitCode);
        assertThat(result.err()).contains(message).doesNotContain("Exception");
    }

    @Test
    void theReadmesFirstCommandRuns() throws IOException {
        String command = Files.readAllLines(Shell.ROOT.resolve("README.md")).stream()
                .filter(line -> line.startsWith("./glovebox run"))
                .findFirst()
                .orElseThrow();
        assertThat(SERVER.shell().bash(command).succeeded()).containsPattern("(?m)^ *\\d+ license$");
    }

    @Test
    void envKeepsOtherNodeOptionsAndRefusesPlainHttpToAnotherMachine() {
        String options = SERVER.shell()
                .with("NODE_OPTIONS", "--no-warnings")
                .bash(
                        "eval \"$(\"$GLOVEBOX\" env)\"; eval \"$(\"$GLOVEBOX\" env)\"; node -p 'process.env.VERCEL_TELEMETRY_DISABLED + process.env.NODE_OPTIONS'")
                .succeeded();
        assertThat(options).startsWith("1--no-warnings --require").containsOnlyOnce("--require");
        assertThat(SERVER.shell()
                        .with("GLOVEBOX_URL", "http://server.test")
                        .glovebox("env")
                        .err())
                .contains("must use https");
    }
}
