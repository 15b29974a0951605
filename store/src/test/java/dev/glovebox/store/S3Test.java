package dev.glovebox.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpServer;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;

/** What only S3 does. */
@Order(0)
class S3Test {
    private static final Map<String, String> KEYS =
            Map.of("AWS_ACCESS_KEY_ID", "id", "AWS_SECRET_ACCESS_KEY", "hunter2");

    @Test
    void whatIsMissingOrUnsupportedIsNamed() {
        assertThatThrownBy(() -> S3Address.parse("s3://bucket", KEYS, ""))
                .hasMessageContaining("AWS_REGION or AWS_ENDPOINT_URL");
        assertThatThrownBy(() -> S3Address.parse("s3://bucket", Map.of("AWS_REGION", "r"), ""))
                .hasMessageContaining("AWS_ACCESS_KEY_ID");
        assertThatThrownBy(() -> S3Address.parse("s3://bucket/../a", KEYS, "")).hasMessageContaining("s3://BUCKET");
        for (String name : List.of("AWS_PROFILE", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ENDPOINT_URL")) {
            assertThatThrownBy(() -> S3Address.parse("s3://bucket", Map.of(name, "http://u:hunter2@h"), ""))
                    .hasMessageStartingWith(name)
                    .hasMessageNotContaining("hunter2");
        }
    }

    @Test
    void aWrongKeyIsRefusedAtOnce() throws IOException {
        Map<String, String> variables = new HashMap<>(S3Server.shared().variables());
        variables.put("AWS_SECRET_ACCESS_KEY", "hunter2");
        S3Address address = S3Address.parse(S3Server.shared().newPlace(), variables, "");
        assertThatThrownBy(() -> S3BlobStore.open(address))
                .hasMessageContaining("403")
                .hasMessageNotContaining("hunter2");
    }

    /** SeaweedFS checks a checksum, but unlike Amazon does not insist on one, so the requests are read on their way. */
    @Test
    void everyUploadToABucketWithObjectLockCarriesItsChecksum() throws IOException {
        S3Server server = S3Server.shared();
        String place = server.newPlace("locked", true);
        Map<String, String> variables = new HashMap<>(server.variables());
        ByteArrayOutputStream sent = new ByteArrayOutputStream();
        try (Forwarder forwarder =
                new Forwarder(URI.create(variables.get("AWS_ENDPOINT_URL")).getPort(), sent)) {
            variables.put("AWS_ENDPOINT_URL", "http://127.0.0.1:" + forwarder.port());
            try (BlobStore store = S3BlobStore.open(S3Address.parse(place, variables, ""))) {
                for (int bytes : List.of(0, 1000, 6 << 20)) {
                    assertThat(store.put("blob", new ByteArrayInputStream(new byte[bytes]), bytes))
                            .isTrue();
                    try (InputStream stored = store.open("blob")) {
                        assertThat(stored.readAllBytes().length).isEqualTo(bytes);
                    }
                }
                store.delete("blob");
                assertThat(store.exists("blob")).isFalse();
            }
        }
        assertThat(Pattern.compile("(?s)PUT /locked/.*?\r\n\r\n")
                        .matcher(sent.toString(UTF_8))
                        .results()
                        .map(MatchResult::group))
                .hasSizeGreaterThanOrEqualTo(4)
                .allSatisfy(head -> assertThat(head).containsIgnoringCase("\r\nContent-MD5: "));
    }

    /** SeaweedFS does not say when an upload began. */
    @Test
    void thePartsOfAnUploadThatWasAbandonedAreDeleted() throws IOException {
        Queue<String> aborted = new ConcurrentLinkedQueue<>();
        String upload = "<Upload><Key>%s</Key><UploadId>1</UploadId><Initiated>%s</Initiated></Upload>";
        byte[] page = ("<Result>" + upload.formatted("old", Instant.EPOCH) + upload.formatted("new", Instant.now())
                        + "</Result>")
                .getBytes(UTF_8);
        HttpServer bucket = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        bucket.createContext("/", exchange -> {
            if (exchange.getRequestMethod().equals("DELETE")) {
                aborted.add(exchange.getRequestURI().toString());
            }
            exchange.sendResponseHeaders(200, page.length);
            exchange.getResponseBody().write(page);
            exchange.close();
        });
        bucket.start();
        try {
            Map<String, String> variables = new HashMap<>(KEYS);
            variables.put(
                    "AWS_ENDPOINT_URL",
                    "http://127.0.0.1:" + bucket.getAddress().getPort());
            S3BlobStore.open(S3Address.parse("s3://bucket", variables, "")).close();
        } finally {
            bucket.stop(0);
        }
        assertThat(aborted).containsExactly("/bucket/old?uploadId=1");
    }

    @Test
    void aFailedRequestIsRepeatedAListGoesOnAndAnOutageIsReported() throws IOException {
        Queue<String> seen = new ConcurrentLinkedQueue<>();
        HttpServer flaky = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        flaky.createContext("/", exchange -> {
            seen.add(exchange.getRequestHeaders().getFirst("X-Amz-Security-Token"));
            boolean last = exchange.getRequestURI().toString().contains("continuation-token=more");
            byte[] page =
                    "<ListBucketResult><IsTruncated>%s</IsTruncated><NextContinuationToken>more</NextContinuationToken><Contents><Key>%s</Key><Size>1</Size></Contents></ListBucketResult>"
                            .formatted(!last, last ? "b" : "a")
                            .getBytes(UTF_8);
            exchange.sendResponseHeaders(seen.size() == 1 ? 500 : 200, page.length);
            exchange.getResponseBody().write(page);
            exchange.close();
        });
        flaky.start();
        Map<String, String> variables = new HashMap<>(KEYS);
        variables.putAll(Map.of(
                "AWS_SESSION_TOKEN",
                "session",
                "AWS_ENDPOINT_URL",
                "http://127.0.0.1:" + flaky.getAddress().getPort()));
        try (BlobStore store = new S3BlobStore(S3Address.parse("s3://bucket", variables, ""))) {
            try (Stream<BlobStore.Entry> entries = store.list("")) {
                assertThat(entries.map(BlobStore.Entry::key)).containsExactly("a", "b");
            } finally {
                flaky.stop(0);
            }
            assertThat(seen).containsExactly("session", "session", "session");
            assertThatThrownBy(() -> store.exists("a")).hasCauseInstanceOf(StoreUnavailableException.class);
        }
    }
}
