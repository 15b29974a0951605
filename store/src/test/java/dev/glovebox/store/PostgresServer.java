package dev.glovebox.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.Closeable;
import java.io.IOException;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** A real PostgreSQL of the tests' own, on loopback, in a scratch directory. */
public final class PostgresServer implements Closeable {
    /** It needs encoding in a URL. */
    public static final String PASSWORD = "only/the@server+knows";

    private static PostgresServer shared;

    private final Path programs;
    private final Path home = Files.createTempDirectory("glovebox-postgres");
    private final int port = Programs.freePorts(1).getFirst();
    private final boolean root = Files.getAttribute(home, "unix:uid").equals(0);

    public PostgresServer() throws IOException {
        this(null);
    }

    /** @param primary whose standby it is; null for none */
    PostgresServer(PostgresServer primary) throws IOException {
        try (Stream<Path> versions = Files.list(Path.of("/usr/lib/postgresql"))) {
            programs = versions.map(version -> version.resolve("bin"))
                    .filter(bin -> Files.exists(bin.resolve("initdb")))
                    .max(Comparator.naturalOrder())
                    .orElseThrow();
        }
        Path password = Files.writeString(home.resolve("password"), PASSWORD);
        if (root) {
            Programs.run("chown", "-R", "nobody", home);
        }
        if (primary == null) {
            initialize(password);
        } else {
            run(
                    "pg_basebackup",
                    "--pgdata=" + home.resolve("data"),
                    "--dbname=" + primary.localLogin(),
                    "--checkpoint=fast",
                    "--write-recovery-conf",
                    "--no-sync");
        }
        start();
    }

    private void initialize(Path password) throws IOException {
        // A language's collation, so that a query that depends on the database's own gives itself away.
        run(
                "initdb",
                "--pgdata=" + home.resolve("data"),
                "--username=glovebox",
                "--pwfile=" + password,
                "--auth-host=scram-sha-256",
                "--auth-local=trust",
                "--encoding=UTF8",
                "--locale=C.UTF-8",
                "--locale-provider=icu",
                "--icu-locale=en",
                "--no-sync");
    }

    static synchronized PostgresServer shared() throws IOException {
        if (shared == null) {
            shared = new PostgresServer();
            Programs.closeAtExit(shared);
        }
        return shared;
    }

    /** Returns its URL. */
    public String newDatabase() throws IOException {
        return copyOf("/template1");
    }

    /** Of a database that nobody has open, as a backup would bring it back. Returns the copy's URL. */
    public String copyOf(String url) throws IOException {
        String name = "test_" + Ids.randomHex(6);
        String source = url.substring(url.lastIndexOf('/') + 1);
        run("createdb", "--host=" + home, "--port=" + port, "--username=glovebox", "--template=" + source, name);
        return "postgresql://glovebox:%s@127.0.0.1:%d/%s".formatted(URLEncoder.encode(PASSWORD, UTF_8), port, name);
    }

    PostgresAddress newAddress() throws IOException {
        return PostgresAddress.parse(newDatabase(), Map.of());
    }

    public void start() throws IOException {
        run(
                "pg_ctl",
                "start",
                "--pgdata=" + home.resolve("data"),
                "--log=" + home.resolve("log"),
                "--options=-h 127.0.0.1 -p %d -k %s -c fsync=off -c shared_buffers=16MB".formatted(port, home));
    }

    int port() {
        return port;
    }

    void promote() throws IOException {
        run("pg_ctl", "promote", "--pgdata=" + home.resolve("data"));
    }

    /** For one that is stopped. */
    void startAsStandbyOf(PostgresServer primary) throws IOException {
        Files.writeString(
                home.resolve("data/postgresql.auto.conf"), "primary_conninfo = '" + primary.localLogin() + "'\n");
        Files.createFile(home.resolve("data/standby.signal"));
        start();
    }

    private String localLogin() {
        return "host=%s port=%d user=glovebox".formatted(home, port);
    }

    public void stop() throws IOException {
        run("pg_ctl", "stop", "--pgdata=" + home.resolve("data"), "--mode=fast");
    }

    @Override
    public void close() throws IOException {
        if (Files.exists(home.resolve("data/postmaster.pid"))) {
            stop();
        }
        Programs.run("rm", "-rf", home);
    }

    /** PostgreSQL refuses to run as root. */
    private void run(String program, String... arguments) throws IOException {
        List<String> user =
                root ? List.of("setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups") : List.of();
        Programs.run(Stream.of(user, List.of(programs.resolve(program)), List.of(arguments))
                .flatMap(List::stream)
                .toArray());
    }
}
