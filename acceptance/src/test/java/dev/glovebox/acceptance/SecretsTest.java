package dev.glovebox.acceptance;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

class SecretsTest {
    @RegisterExtension
    static final TestServer SERVER = new TestServer();

    private final Api api = SERVER.api();

    @Test
    void variablesFollowForksUpdatesAndResumesAndAreInNoFileOfTheServer() {
        Box box = api.create(Map.of("name", "a", "env", Map.of("PASSWORD", "first-hunter2")));
        String print = "echo ${PASSWORD%-*}";
        assertThat(box.sh(print).succeeded()).isEqualTo("first\n");
        box.stop();
        Box fork = box.fork();
        api.send("PATCH", "/v2/sandboxes/a", Map.of("env", Map.of("PASSWORD", "second-hunter2")))
                .ok();
        api.send("PATCH", "/v2/sandboxes/a", Map.of("tags", Map.of("other", "change")))
                .ok();
        Box resumed = box.resume();
        assertThat(resumed.sh(print).succeeded()).isEqualTo("second\n");
        resumed.sh("true", Map.of("env", Map.of("KEY", "third-hunter2"))).succeeded();

        assertThat(new Shell()
                        .in(SERVER.data())
                        .bash("grep -rla hunter2 server || true")
                        .succeeded())
                .isEmpty();
        api.send("PATCH", "/v2/sandboxes/a", Map.of("env", Map.of())).ok();
        assertThat(resumed.sh(print).succeeded()).isEqualTo("\n");
        api.delete("/v2/sandboxes/a").ok();
        assertThat(fork.sh(print).succeeded()).isEqualTo("first\n");
    }

    @Test
    void theSignInLinkIsShownOnATerminalAndNeverInALog(@TempDir Path directory) {
        assertThat(SERVER.log()).contains("listening on").doesNotContain("sign-in=");
        assertThat(new Shell().in(directory).bash("""
                mkfifo keys
                script --quiet --flush --command 'echo $$ > pid; exec "$GLOVEBOX" serve --data-dir data --listen 0 --isolation gvisor --pool 0 --heap 256M' screen < keys > /dev/null &
                exec 3> keys
                until grep -qs 'listening on' screen; do kill -0 $!; sleep 0.1; done
                kill $(cat pid)
                wait $!
                cat screen
                """).succeeded())
                .containsPattern("console: http://\\S+/console/#sign-in=\\w+");
    }

    @Test
    void aBuildFromADebianMirrorNeedsItsSecurityUpdates(@TempDir Path directory) throws IOException {
        List<String> asked = new CopyOnWriteArrayList<>();
        HttpServer mirror = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        mirror.createContext("/", exchange -> {
            asked.add(exchange.getRequestURI().getPath());
            exchange.sendResponseHeaders(404, -1);
            exchange.close();
        });
        mirror.start();
        try {
            String url = "http://127.0.0.1:" + mirror.getAddress().getPort();
            Shell shell = new Shell()
                    .with("no_proxy", "127.0.0.1")
                    .with("GLOVEBOX_CACHE_DIR", directory)
                    .with("GLOVEBOX_DEBIAN_MIRROR", url + "/debian/")
                    .with("GLOVEBOX_DEBIAN_SECURITY_MIRROR", "");
            Shell.Result failed = shell.glovebox("images", "build", "--rebuild");
            assertThat(asked)
                    .contains("/debian/dists/trixie/InRelease", "/debian-security/dists/trixie-security/InRelease");
            assertThat(failed.exitCode()).isEqualTo(1);
            shell.glovebox("images", "build", "--debian-security-mirror", url + "/fixes");
            assertThat(asked).contains("/fixes/dists/trixie-security/InRelease");
        } finally {
            mirror.stop(0);
        }
    }
}
