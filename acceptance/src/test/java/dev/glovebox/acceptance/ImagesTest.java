package dev.glovebox.acceptance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.sun.net.httpserver.HttpServer;
import com.sun.net.httpserver.SimpleFileServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Tag("slow")
class ImagesTest {
    @RegisterExtension
    static final TestServer SERVER = new TestServer();

    @ParameterizedTest
    @CsvSource(textBlock = """
            image,   vercel/sandbox/universal,   ubuntu /vercel /vercel 3.13 24
            image,   vercel/sandbox/node:22,     ubuntu /vercel /vercel 3.13 22
            image,   vercel/sandbox/node:24,     ubuntu /vercel /vercel 3.13 24
            image,   vercel/sandbox/node:26,     ubuntu /vercel /vercel 3.13 26
            image,   vercel/sandbox/python:3.14, ubuntu /vercel /vercel 3.14
            runtime, node22,                     vercel-sandbox /home/vercel-sandbox /vercel/sandbox 3.13 22
            runtime, node24,                     vercel-sandbox /home/vercel-sandbox /vercel/sandbox 3.13 24
            runtime, node26,                     vercel-sandbox /home/vercel-sandbox /vercel/sandbox 3.13 26
            runtime, python3.13,                 vercel-sandbox /home/vercel-sandbox /vercel/sandbox 3.13
            """)
    void eachImageHasItsUserDirectoriesAndRuntimes(String field, String name, String expected) {
        Box box = new Box(
                SERVER.api(),
                SERVER.api().post("/v2/sandboxes", Map.of(field, name)).ok());
        assertThat(box.sh("""
                set -e
                touch ./writable ~/writable
                { git --version; curl --version; pip --version; python -c 'import ssl, sqlite3, venv'; sudo useradd other; } > /dev/null
                if command -v node > /dev/null; then npm --version > /dev/null; node=$(sudo node -p 'parseInt(process.versions.node)'); fi
                grep -q trixie /etc/os-release
                echo $(id -un) $HOME $(pwd) $(python3 -c 'import sys; print("%d.%d" % sys.version_info[:2])') $node
                """).succeeded()).isEqualTo(expected + "\n");
    }

    @Test
    void aSnapshotKeepsItsBuildWhenItsImageIsBuiltAgain(@TempDir Path directory) throws IOException {
        Shell cache = borrowingCache(directory);
        try (TestServer server =
                new TestServer("--cache-dir", directory.resolve("cache").toString()).open()) {
            Box old = server.api().create();
            old.sh("echo kept > f").succeeded();
            old.stop();
            // The data directory's build is marked, and the cache gets a newer one.
            cache.with("DATA", server.data()).bash("""
                    touch "$(echo "$DATA"/machine/images/v1/builds/universal-*)"/rootfs/first-build
                    rm cache/v1/current/universal-????????
                    "$GLOVEBOX" images build universal --cache-dir cache --isolation gvisor""").succeeded();
            assertThat(server.api().create().read("/first-build").status()).isEqualTo(404);
            assertThat(old.resume().sh("ls /first-build; cat f").succeeded()).isEqualTo("/first-build\nkept\n");
        }
    }

    @Test
    void withoutMicromambaNodeComesFromItsMakersArchiveOnlyIfTheChecksumHolds(@TempDir Path directory)
            throws IOException {
        // The archive is the tests' own Node, laid out as its maker's are.
        borrowingCache(directory)
                .with("NODE", Shell.NODE_BIN.getParent())
                .bash("""
                mkdir -p mirror/latest-v24.x
                cd mirror/latest-v24.x
                tar -C "$NODE/.." -c node | xz -0 -T0 > node-v24.0.0-linux-x64.tar.xz
                sha256sum *.xz > SHASUMS256.txt
                echo changed >> *.xz
                """)
                .succeeded();
        HttpServer mirror = SimpleFileServer.createFileServer(
                new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
                directory.resolve("mirror"),
                SimpleFileServer.OutputLevel.NONE);
        mirror.start();
        try {
            Shell shell = new Shell()
                    .in(directory)
                    .with("PATH", "/usr/bin:/bin")
                    .with("GLOVEBOX_CACHE_DIR", directory.resolve("cache"))
                    .with("no_proxy", "*")
                    .with(
                            "GLOVEBOX_NODE_MIRROR",
                            "http://127.0.0.1:" + mirror.getAddress().getPort());
            assumeTrue(shell.bash("command -v micromamba").exitCode() != 0, "micromamba is in /usr/bin");
            Shell.Result refused = shell.glovebox("images", "build", "node24");
            assertThat(refused.exitCode()).isEqualTo(1);
            assertThat(refused.err()).contains("failed while verifying the checksum");

            shell.bash("truncate -s -8 mirror/*/*.xz").succeeded();
            assertThat(shell.glovebox(
                                    "run",
                                    "--isolation",
                                    "gvisor",
                                    "--image",
                                    "node24",
                                    "node",
                                    "-p",
                                    "process.execPath")
                            .succeeded())
                    .isEqualTo("/vercel/runtimes/node24/bin/node\n");
        } finally {
            mirror.stop(0);
        }
    }

    /** Makes a cache in the directory that borrows what is slow to build, and returns a shell there. */
    private static Shell borrowingCache(Path directory) {
        Path builds = Path.of(Api.parse(
                                new Shell().glovebox("images", "list", "--json").succeeded())
                        .at("/0/built")
                        .asText())
                .getParent()
                .getParent();
        Shell shell = new Shell().in(directory).with("CURRENT", builds.resolveSibling("current"));
        shell.bash("""
        mkdir -p cache/v1/current
        for link in "$CURRENT"/{debian,runsc}-????????; do ln -s "$(readlink -f "$link")" "cache/v1/current/${link##*/}"; done
        """).succeeded();
        return shell;
    }
}
