package dev.glovebox.acceptance;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What scripts/package makes, away from the checkout. scripts/test-install has the checks that take longer. */
@Tag("slow")
class PackageTest {
    /** With this, Java refuses to start if it cannot use its AOT cache. */
    private static final String CACHE_REQUIRED = "-XX:AOTMode=on";

    @TempDir
    static Path outside;

    private static Path deb;
    private static Path installed;
    private static Path link;
    private static TestServer server;

    @BeforeAll
    static void packageUnpackAndServe() throws IOException {
        // As the checkout's owner, who must be able to replace what this builds.
        List<String> made = new Shell()
                .bash("setpriv --reuid $(stat -c %u .) --regid $(stat -c %g .) --clear-groups scripts/package")
                .succeeded()
                .lines()
                .toList();
        assertThat(made).hasSize(2);
        deb = Path.of(made.getLast());
        String folder = new Shell()
                .in(outside)
                .with("TARBALL", made.getFirst())
                .bash("mkdir 'my tools'; chmod 755 . 'my tools'; tar -xf \"$TARBALL\" -C 'my tools'; ls 'my tools'")
                .succeeded()
                .strip();
        assertThat(made.getFirst()).endsWith("/dist/" + folder + ".tar.gz");
        installed = outside.resolve("my tools").resolve(folder);
        link = Files.createSymbolicLink(outside.resolve("glovebox"), installed.resolve("bin/glovebox"));
        server = new TestServer(
                        "--config",
                        installed.resolve("etc/glovebox/glovebox.conf").toString())
                .launchedBy(link)
                .open();
    }

    @AfterAll
    static void stop() throws IOException {
        if (server != null) {
            server.close();
        }
    }

    @Test
    void theMainJobRunsFromAReadOnlyCopyWithNoJdkAndNoCheckout() {
        String out = new Shell()
                .in(installed.resolve("share/doc/glovebox"))
                .with("INSTALLED", installed)
                .with("HIDDEN", Shell.ROOT)
                .with("JDK", Path.of(System.getProperty("java.home")))
                .with("LINK", link)
                .with("PATH", "/usr/bin:/bin")
                .with("JAVA_TOOL_OPTIONS", CACHE_REQUIRED)
                .run("unshare", "--mount", "bash", "-euc", """
                        mount --bind -o ro "$INSTALLED" "$INSTALLED"
                        for directory in "$JDK" /usr/lib/jvm "$HIDDEN"; do
                          [[ ! -e $directory ]] || mount -t tmpfs hidden "$directory"
                        done
                        if java -version; then exit 1; fi
                        "$LINK" run --copy examples/top-words.ts -- node top-words.ts < LICENSE
                        """)
                .succeeded();
        assertThat(out).containsPattern("(?m)^ *\\d+ license$");
    }

    @Test
    void aUserWhoIsNotRootWorksWithItsServer() throws IOException {
        String out = server.shell()
                .in(Path.of("/"))
                .with("LINK", link)
                .with("JAVA_TOOL_OPTIONS", CACHE_REQUIRED)
                .run("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "bash", "-euc", """
                        "$LINK" create web
                        "$LINK" exec web -- python3 -c 'print(6 * 7)'
                        "$LINK" ls
                        """)
                .succeeded();
        assertThat(out).startsWith("web\n42\n").containsPattern("web +running");
        server.clear();
    }

    @Test
    void itsJailedServerUsesTheCacheAndServesTheConsoleWithNoLinkInTheLog() throws IOException {
        assertThat(Files.readString(Path.of("/proc/" + server.server().pid() + "/maps")))
                .contains(installed + "/lib/glovebox/glovebox.aot");
        assertThat(server.shell()
                        .bash("curl -fsS $GLOVEBOX_URL/console/ $GLOVEBOX_URL/console/main.js")
                        .succeeded())
                .contains("<script", "xterm");
        assertThat(server.log()).doesNotContain("/console/", "ERROR");
    }

    @Test
    void verifyingSaysThatItNeedsACheckout() {
        Shell.Result result = new Shell().run(link, "doctor", "--verify");
        assertThat(result.exitCode()).isEqualTo(125);
        assertThat(result.err()).contains("Run it in a checkout");
    }

    @Test
    void theDebHasTheSameFilesWithItsDependenciesAndItsSettingsMarked(@TempDir Path unpacked) {
        Shell shell = new Shell().in(unpacked).with("DEB", deb).with("INSTALLED", installed);
        shell.with("JAVA_TOOL_OPTIONS", CACHE_REQUIRED).bash("""
                        dpkg-deb --raw-extract "$DEB" .
                        md5sum --check --quiet DEBIAN/md5sums
                        for part in usr/{bin,lib,share} etc; do diff -r $part "$INSTALLED/${part#usr/}"; done
                        usr/bin/glovebox --version
                        """).succeeded();
        assertThat(unpacked.resolve("DEBIAN/conffiles")).hasContent("/etc/glovebox/glovebox.conf");
        assertThat(List.of("postinst", "prerm", "postrm"))
                .allSatisfy(script ->
                        assertThat(unpacked.resolve("DEBIAN/" + script)).isExecutable());
        assertThat(shell.bash("dpkg-deb --field \"$DEB\" Depends").succeeded())
                .contains("libc6 (>= 2.", "nftables", "xfsprogs", "mmdebstrap", "ca-certificates")
                .doesNotContain("jre", "jdk", "maven", "node", "gcc,");
        assertThat(shell.bash("dpkg-deb --contents \"$DEB\"").succeeded())
                .contains(
                        "/usr/lib/glovebox/agent",
                        "/usr/lib/glovebox/jdk/legal/java.base/LICENSE",
                        "/usr/lib/systemd/system/glovebox.service",
                        "/usr/lib/systemd/system/glovebox-sandboxes.service",
                        "/usr/share/doc/glovebox/licenses/preact/LICENSE",
                        "/usr/share/doc/glovebox/skills/glovebox/SKILL.md",
                        "/usr/share/zsh/vendor-completions/_glovebox")
                .doesNotContain("cacerts", "bench.jar", "bin/javac", "-> /")
                .satisfies(listing -> assertThat(listing.lines())
                        .allMatch(line -> line.matches("(l.{9}|[-d]rw.r-[-x]r-[-x]) root/root .*")));
        assertThat(unpacked.resolve("usr/share/doc/glovebox/copyright"))
                .content()
                .containsPattern("(?m)^jackson-core-.*: Apache-2.0");
    }

    @Test
    void theManPageAndTheCompletionsKnowEveryCommand() {
        List<String> commands = Pattern.compile("(?m)^  ([a-z]+)(, [a-z]+)* {2,}[A-Z]")
                .matcher(new Shell().run(link, "--help").succeeded())
                .results()
                .map(match -> match.group(1))
                .toList();
        assertThat(commands).contains("run", "doctor");
        Shell shell = new Shell().in(installed.resolve("share"));
        assertThat(shell.bash("zcat man/man1/glovebox.1.gz").succeeded())
                .contains(commands.stream()
                        .map(name -> ".SS \"glovebox " + name + "\"")
                        .toList())
                .contains(".SS \"glovebox token create\"", "\\fB\\-\\-keep\\-running\\fR")
                .doesNotContain("\\-\\-embedded");
        assertThat(shell.run("bash", "-c", """
                                . bash-completion/completions/glovebox
                                COMP_WORDS=(glovebox '') COMP_CWORD=1 COMP_LINE='glovebox '
                                _complete_glovebox
                                printf '%s\\n' "${COMPREPLY[@]}"
                                """).succeeded().lines()).containsAll(commands);
    }

    @Test
    void theJavaClientInstallsAndWorksFromAnotherProject(@TempDir Path directory) throws IOException {
        // Maven's plugins and Jackson come from the usual local repository, to save downloading them.
        Files.writeString(directory.resolve("settings.xml"), """
                <settings><profiles><profile>
                  <activation><activeByDefault>true</activeByDefault></activation>
                  <repositories><repository><id>near</id><url>${env.NEAR}</url></repository></repositories>
                  <pluginRepositories><pluginRepository><id>near</id><url>${env.NEAR}</url></pluginRepository></pluginRepositories>
                </profile></profiles></settings>
                """);
        String out = server.shell()
                .in(directory)
                .with("INSTALLED", installed)
                .with("JAVA_HOME", System.getProperty("java.home"))
                .with("MAVEN_OPTS", "-XX:TieredStopAtLevel=1")
                .with("NEAR", Path.of(System.getProperty("localRepository")).toUri())
                .bash("""
                        cp -r "$INSTALLED/share/glovebox/maven/." repository
                        cp -r "$INSTALLED/share/doc/glovebox/examples/java" project
                        cd project
                        mvn -B -q -gs ../settings.xml -Dmaven.repo.local=../repository compile dependency:copy-dependencies >&2
                        cmp target/dependency/glovebox-client-*.jar "$INSTALLED"/lib/glovebox/lib/glovebox-client-*.jar
                        "$JAVA_HOME/bin/java" -cp 'target/classes:target/dependency/*' Tour
                        """)
                .succeeded();
        assertThat(out).isEqualTo("1 1\n2 8\n3 27\n");
    }
}
