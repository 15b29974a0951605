package dev.glovebox.acceptance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.store.PostgresServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@link FleetTest} moves a server to both stores. */
@Tag("slow")
class MigrateTest {
    @Test
    void aServerMovesToPostgresqlAndOutlastsARestartOfIt(@TempDir Path folder) throws IOException {
        try (PostgresServer postgres = new PostgresServer();
                TestServer server = new TestServer().open()) {
            Box before = server.api().create(Map.of("tags", Map.of("team", "a")));
            before.sh("echo kept > /tmp/file").succeeded();
            Files.writeString(
                    folder.resolve("index.ts"), "export const twice = { description: '', execute: ({ n }) => 2 * n };");
            server.shell()
                    .glovebox("workers", "deploy", folder, "--name", "sums")
                    .succeeded();
            String source = server.api().get("/v1/workers/sums/source").body();

            String database = postgres.newDatabase();

            Shell operator = new Shell();

            Object[] migrate = {"migrate", "--data-dir", server.data(), "--database", database};
            assertThat(operator.glovebox(migrate).err()).contains("another server is using the data directory");
            server.terminate();
            Shell.Result moved = operator.glovebox(migrate);
            moved.succeeded();
            assertThat(moved.err()).contains("server/master.key").doesNotContain("knows");

            String key = Files.readString(server.data().resolve("server/master.key"));
            Path keyFile = Files.writeString(folder.resolve("key"), "\uFEFF" + key + "\r\n");
            server.variables().put("GLOVEBOX_MASTER_KEY", key);
            // So that closing it can start it again.
            server.variables().put("GLOVEBOX_DATABASE", database);
            server.start("--database", database);
            assertThat(operator.glovebox("backup", "--data-dir", server.data(), folder.resolve("backup"))
                            .err())
                    .contains("pg_dump");

            Box box = before.resume();
            assertThat(box.sh("cat /tmp/file").succeeded()).isEqualTo("kept\n");
            assertThat(server.shell()
                            .glovebox("workers", "exec", "sums", "twice", "-d", "{\"n\": 21}")
                            .succeeded())
                    .contains("42");
            assertThat(server.api().get("/v1/workers/sums/source").body()).isEqualTo(source);
            assertThat(server.api().get("/v1/usage?by=tag").ok().toString()).contains("team=a");
            String token =
                    server.createToken("acme", "web", "--database", database, "--master-key-file", keyFile.toString());
            server.api().as(token).get(box.path()).ok();
            for (ProcessHandle process : Stream.concat(
                            Stream.of(server.helper()), server.helper().descendants())
                    .toList()) {
                String shown = process.equals(server.helper()) ? "cmdline" : "{cmdline,environ}";
                assertThat(new Shell()
                                .bash("cat /proc/" + process.pid() + "/" + shown + " || true")
                                .out())
                        .doesNotContain(key, "%2Bknows");
            }

            Box brief = server.api().create(Map.of("timeout", 3000));
            String command = box.detach("sleep 2; exit 7", Map.of());
            postgres.stop();
            try {
                for (int i = 0; i < 2; i++) {
                    server.api().get(box.path()).refused(503, "store_unavailable");
                }
                assertThat(server.api().get("/healthz").status()).isEqualTo(503);
            } finally {
                postgres.start();
            }
            Eventually.holds(
                    () -> assertThat(brief.session().path("status").asText()).isEqualTo("stopped"));
            assertThat(box.await(command).exitCode()).isEqualTo(7);
            assertThat(box.sh("cat /tmp/file").succeeded()).isEqualTo("kept\n");
            assertThat(server.log()).contains("the database is unavailable").doesNotContain("ERROR", "knows", key);
        }
    }
}
