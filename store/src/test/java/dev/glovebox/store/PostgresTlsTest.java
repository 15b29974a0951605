package dev.glovebox.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;

class PostgresTlsTest {
    /** A spelling of the test's own address that is not known for this machine's. */
    private static final String ANOTHER_HOST = "127.1";

    @Test
    void aDatabaseOnAnotherHostMustProveItsName() throws IOException {
        try (PostgresServer server = new PostgresServer()) {
            PostgresAddress local = server.newAddress();
            assertThatThrownBy(() -> isEncrypted(local, ANOTHER_HOST, Map.of()))
                    .hasMessageContainingAll("does not support SSL", "sslmode=disable");
            assertThat(isEncrypted(local, ANOTHER_HOST, Map.of("sslmode", "disable")))
                    .isFalse();

            Map<String, String> trusting =
                    Map.of("sslrootcert", turnOnTls(server, local).toString());
            assertThatThrownBy(() -> isEncrypted(local, ANOTHER_HOST, Map.of()))
                    .hasMessageContainingAll("certification path", "sslrootcert");
            assertThatThrownBy(() -> isEncrypted(local, "127.0.1", trusting))
                    .hasMessageContaining("could not be verified");
            assertThat(isEncrypted(local, ANOTHER_HOST, trusting)).isTrue();
            assertThat(isEncrypted(local, local.host(), Map.of())).isTrue();
        }
    }

    /** Returns the server's certificate, which it has signed itself. */
    private static Path turnOnTls(PostgresServer server, PostgresAddress address) throws IOException {
        Path data;
        try (Database database = Database.open(address)) {
            data = Path.of(database.texts("SHOW data_directory").getFirst());
            database.execute("ALTER SYSTEM SET ssl = on");
        }
        Programs.run(
                "sh",
                "-c",
                "cd \"$0\" && openssl req -x509 -newkey rsa:2048 -nodes -keyout server.key -out server.crt -subj /CN=$1",
                data,
                ANOTHER_HOST);
        Files.setOwner(data.resolve("server.key"), Files.getOwner(data));
        Files.setOwner(data.resolve("server.crt"), Files.getOwner(data));
        server.stop();
        server.start();
        return data.resolve("server.crt");
    }

    private static boolean isEncrypted(PostgresAddress address, String host, Map<String, String> parameters)
            throws IOException {
        try (Database database = Database.open(new PostgresAddress(
                host, address.port(), address.database(), address.user(), address.password(), parameters))) {
            return database.texts("SELECT ssl::TEXT FROM pg_stat_ssl WHERE pid = pg_backend_pid()")
                    .contains("true");
        }
    }
}
