package dev.glovebox.store;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;

/**
 * A real SeaweedFS of the tests' own, on loopback, in a scratch directory. It holds writes up for its first 15 s, so
 * tests start it early and write late.
 */
public final class S3Server implements Closeable {
    public static final String SECRET_KEY = "only-the-bucket-knows";

    private static final Path WEED =
            Path.of("../.build/seaweedfs/bin/weed").toAbsolutePath().normalize();
    private static final String BUCKET = "glovebox";
    private static final List<String> PARTS = List.of("s3", "master", "volume", "filer");
    private static final Duration LONGEST_START = Duration.ofMinutes(2);

    private static S3Server shared;

    private final Path home;
    private final Process process;
    private final List<Integer> ports = Programs.freePorts(8);
    private final String endpoint = "http://127.0.0.1:" + ports.getFirst();

    public S3Server() throws IOException {
        assumeTrue(Files.isExecutable(WEED), "the S3 tests need SeaweedFS, which scripts/test gets with micromamba");
        home = Files.createTempDirectory("glovebox-s3");
        Path identities = Files.writeString(home.resolve("identities.json"), """
                {"identities": [{"name": "test", "credentials": [{"accessKey": "test", "secretKey": "%s"}],
                  "actions": ["Admin", "Read", "Write", "List"]}]}""".formatted(SECRET_KEY));
        List<String> command = new ArrayList<>(List.of(
                WEED.toString(),
                "server",
                "-dir=" + home,
                "-ip=127.0.0.1",
                "-ip.bind=127.0.0.1",
                "-master.telemetry=false",
                "-master.peers=none",
                "-master.volumeSizeLimitMB=256",
                "-volume.max=16",
                "-volume.minFreeSpace=0",
                "-s3",
                "-s3.config=" + identities,
                "-s3.port.iceberg=0",
                "-s3.localSocket=" + home.resolve("s3.sock"),
                "-filer.localSocket=" + home.resolve("filer.sock")));
        Iterator<Integer> free = ports.iterator();
        for (String part : PARTS) {
            command.addAll(List.of("-" + part + ".port=" + free.next(), "-" + part + ".port.grpc=" + free.next()));
        }
        ProcessBuilder builder = new ProcessBuilder(command)
                .directory(home.toFile())
                .redirectErrorStream(true)
                .redirectOutput(home.resolve("log").toFile());
        builder.environment().clear();
        builder.environment().putAll(Map.of("HOME", home.toString(), "TMPDIR", home.toString()));
        process = builder.start();
    }

    static synchronized S3Server shared() throws IOException {
        if (shared == null) {
            shared = new S3Server();
            Programs.closeAtExit(shared);
        }
        return shared;
    }

    /** Waits for the server, and returns the URL of an empty place in it. */
    public String newPlace() throws IOException {
        return newPlace(BUCKET, false);
    }

    String newPlace(String bucket, boolean objectLock) throws IOException {
        long deadline = System.nanoTime() + LONGEST_START.toNanos();
        while (!createBucket(bucket, objectLock).matches("200|409")) {
            if (!process.isAlive() || System.nanoTime() - deadline > 0) {
                throw new IOException("SeaweedFS did not start: " + Files.readString(home.resolve("log")));
            }
            LockSupport.parkNanos(Duration.ofMillis(200).toNanos());
        }
        return "s3://" + bucket + "/" + Ids.randomHex(6);
    }

    public Map<String, String> variables() {
        return Map.of("AWS_ENDPOINT_URL", endpoint, "AWS_ACCESS_KEY_ID", "test", "AWS_SECRET_ACCESS_KEY", SECRET_KEY);
    }

    S3Address newAddress() throws IOException {
        return S3Address.parse(newPlace(), variables(), "");
    }

    @Override
    public void close() throws IOException {
        process.destroyForcibly().onExit().join();
        Programs.run("rm", "-rf", home);
        for (int i = 0; i < PARTS.size(); i++) {
            // No option moves these.
            Files.deleteIfExists(
                    Path.of("/tmp/seaweedfs-%s-grpc-%d.sock".formatted(PARTS.get(i), ports.get(2 * i + 1))));
        }
    }

    /** Returns the status. */
    private String createBucket(String bucket, boolean objectLock) {
        try {
            return Programs.run(
                    "curl",
                    "--silent",
                    "--noproxy",
                    "*",
                    "--max-time",
                    20,
                    "--output",
                    "/dev/null",
                    "--write-out",
                    "%{http_code}",
                    "--aws-sigv4",
                    "aws:amz:us-east-1:s3",
                    "--user",
                    "test:" + SECRET_KEY,
                    "--header",
                    "x-amz-content-sha256: UNSIGNED-PAYLOAD",
                    "--header",
                    "x-amz-bucket-object-lock-enabled: " + objectLock,
                    "--request",
                    "PUT",
                    "--data-binary",
                    "",
                    endpoint + "/" + bucket);
        } catch (IOException _) {
            return "not listening";
        }
    }
}
