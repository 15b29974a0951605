package dev.glovebox.acceptance;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpServer;
import dev.glovebox.client.GloveboxClient;
import dev.glovebox.client.GloveboxException;
import dev.glovebox.client.NetworkPolicy;
import dev.glovebox.client.RemoteSandbox;
import dev.glovebox.client.RemoteWorker;
import dev.glovebox.client.SandboxOptions;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

class JavaSdkTest {
    @RegisterExtension
    static final TestServer SERVER = new TestServer();

    private final GloveboxClient client =
            new GloveboxClient(URI.create(SERVER.url()), SERVER.api().token(), null);

    @Test
    void theExampleRuns() throws IOException, InterruptedException {
        assertThat(SERVER.shell()
                        .bash(
                                ".build/current/jdk/bin/java -cp '.build/current/lib/*' --source 17 examples/java/Tour.java")
                        .succeeded())
                .isEqualTo("1 1\n2 8\n3 27\n");
        assertThat(client.list()).isEmpty();
    }

    @Test
    void filesPoliciesAndErrorsAreTyped() throws IOException, InterruptedException {
        String path = "é/".repeat(60) + "file";
        try (RemoteSandbox sandbox =
                client.create(new SandboxOptions().name("web").env("A", "1"))) {
            sandbox.write(path, new byte[] {0, -1});
            try (InputStream content = sandbox.read(path)) {
                assertThat(content.readAllBytes()).containsExactly(0, -1);
            }
            sandbox.setPolicy(NetworkPolicy.allow("a.test").withHeader("b.test", "X-Key", "hidden"));
            assertThat(client.getOrCreate("web", new SandboxOptions())
                            .info()
                            .json()
                            .toString())
                    .contains("b.test", "X-Key")
                    .doesNotContain("hidden");
            assertThat(sandbox.run("sh", "-c", "echo $A; echo e >&2; exit 2"))
                    .isEqualTo(new RemoteSandbox.Output(2, "1\n", "e\n", ""));
            assertThatThrownBy(() -> sandbox.read("missing"))
                    .isInstanceOfSatisfying(
                            GloveboxException.NotFound.class,
                            refusal -> assertThat(refusal.requestId()).startsWith("req_"));
            sandbox.stop();
            assertThatThrownBy(() -> sandbox.run("true")).isInstanceOf(GloveboxException.Conflict.class);
        }
        assertThatThrownBy(() -> client.get("web")).isInstanceOf(GloveboxException.NotFound.class);
    }

    @Test
    void aSandboxIsClonedAliveAndPaused() throws IOException, InterruptedException {
        try (RemoteSandbox source = client.create(new SandboxOptions())) {
            source.write("/dev/shm/f", new byte[] {'x'});
            List<RemoteSandbox> clones = client.forkLive(source.name(), new SandboxOptions().name("twin"), 2);
            assertThat(clones).map(RemoteSandbox::name).containsExactly("twin-1", "twin-2");
            assertThat(clones.getLast().pause().paused()).isTrue();
            assertThat(client.resume("twin-2").restarted()).isFalse();
            assertThat(clones.getLast().run("cat", "/dev/shm/f").stdout()).isEqualTo("x");
        }
    }

    @Test
    void aRollbackHappensWholeOrNotAtAll() throws IOException, InterruptedException {
        try (RemoteSandbox first = client.create(new SandboxOptions().name("back"))) {
            first.write("f", new byte[] {'1'});
            String snapshot = first.snapshot(null).id();
            RemoteSandbox second = client.resume("back");
            assertThatThrownBy(() -> second.rollBack("snap_missing")).isInstanceOf(GloveboxException.NotFound.class);
            second.write("f", new byte[] {'2'});

            // The snapshot that the stop makes would otherwise evict the one to roll back to.
            SERVER.api()
                    .send("PATCH", "/v2/sandboxes/back", Map.of("keepLastSnapshots", Map.of("count", 1)))
                    .ok();
            second.rollBack(snapshot);
            assertThat(client.get("back").info().status()).isEqualTo("stopped");
            RemoteSandbox third = client.resume("back");
            assertThat(third.run("sh", "-c", "cat f; printf 3 > f").stdout()).isEqualTo("1");
            third.stop();
            assertThat(client.resume("back").run("cat", "f").stdout()).isEqualTo("3");
        }
    }

    @Test
    void aWorkerIsDeployedAndCalled(@TempDir Path folder) throws IOException, InterruptedException {
        Files.writeString(
                folder.resolve("index.ts"),
                "export const twice = { description: '', execute: ({ n }) => n.toFixed() + process.env.N };");
        new Shell().in(folder).bash("tar -cf source.tar index.ts").succeeded();
        RemoteWorker worker = client.worker("sums");
        try (InputStream source = Files.newInputStream(folder.resolve("source.tar"))) {
            assertThat(worker.deploy(source)).isOne();
        }
        worker.setVariable("N", "2");
        assertThat(worker.call("twice", Map.of("n", 4)).asText()).isEqualTo("42");
        assertThatThrownBy(() -> worker.call("twice", Map.of()))
                .isInstanceOf(GloveboxException.WorkerFailed.class)
                .hasMessageContaining("toFixed");
        worker.delete();
    }

    @Test
    void aLostReplyIsAskedForAgainAndNothingHappensTwice() throws IOException, InterruptedException {
        Set<String> seen = ConcurrentHashMap.newKeySet();
        HttpServer lossy = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        lossy.createContext("/", exchange -> {
            HttpRequest.Builder request = SERVER.api()
                    .request(
                            exchange.getRequestMethod(),
                            exchange.getRequestURI().toString(),
                            new String(exchange.getRequestBody().readAllBytes(), UTF_8));
            Stream.of("Idempotency-Key", "Accept")
                    .forEach(name -> exchange.getRequestHeaders()
                            .getOrDefault(name, List.of())
                            .forEach(value -> request.header(name, value)));
            HttpResponse<byte[]> reply = SERVER.api().exchange(request, HttpResponse.BodyHandlers.ofByteArray());
            // The server has done the work. The first time, its reply goes no further.
            if (!seen.add(exchange.getRequestMethod() + exchange.getRequestURI())) {
                reply.headers()
                        .firstValue("Idempotent-Replayed")
                        .ifPresent(value -> exchange.getResponseHeaders().set("Idempotent-Replayed", value));
                exchange.sendResponseHeaders(reply.statusCode(), 0);
                exchange.getResponseBody().write(reply.body());
            }
            exchange.close();
        });
        lossy.start();
        try (RemoteSandbox sandbox = new GloveboxClient(
                        URI.create("http://127.0.0.1:" + lossy.getAddress().getPort()), "unused", null)
                .create(new SandboxOptions())) {
            assertThat(sandbox.run("sh", "-c", "echo once >> log; cat log").stdout())
                    .isEqualTo("once\n");
            sandbox.extendTimeout(Duration.ofMinutes(1));
            assertThat(client.list()).hasSize(1);
            assertThat(client.get(sandbox.name()).timeout()).hasMinutes(6);
        } finally {
            lossy.stop(0);
        }
    }
}
