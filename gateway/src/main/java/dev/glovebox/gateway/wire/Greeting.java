package dev.glovebox.gateway.wire;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.glovebox.gateway.policy.HostNames;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** What the first bytes of a connection say about where it is going. */
public sealed interface Greeting {
    int MAX_BYTES = 48 * 1024;

    /** More bytes are needed. */
    record Incomplete() implements Greeting {}

    /** @param name null if it names no server */
    record Tls(@Nullable String name) implements Greeting {}

    /** @param name that of the first request */
    record Http(@Nullable String name) implements Greeting {}

    /** PostgreSQL's request to encrypt, with TLS or else with GSSAPI. The client waits for an answer. */
    record Postgres(boolean tls) implements Greeting {
        private static final long TLS_REQUEST = 8L << 32 | 80877103;
        private static final long GSS_REQUEST = 8L << 32 | 80877104;

        public static byte[] tlsRequest() {
            return ByteBuffer.allocate(Long.BYTES).putLong(TLS_REQUEST).array();
        }
    }

    record Other() implements Greeting {}

    default @Nullable String name() {
        return null;
    }

    static Greeting of(byte[] bytes) {
        Greeting greeting = bytes.length == 0
                ? new Incomplete()
                : switch (bytes[0]) {
                    case ClientHello.HANDSHAKE -> ClientHello.parse(ByteBuffer.wrap(bytes));
                    case 0 -> postgres(bytes);
                    default -> http(new String(bytes, ISO_8859_1));
                };
        return greeting instanceof Incomplete && bytes.length >= MAX_BYTES ? new Other() : greeting;
    }

    private static Greeting postgres(byte[] bytes) {
        if (bytes.length < Long.BYTES) {
            return Arrays.mismatch(bytes, Postgres.tlsRequest()) == bytes.length ? new Incomplete() : new Other();
        }
        long request = bytes.length == Long.BYTES ? ByteBuffer.wrap(bytes).getLong() : 0;
        return request == Postgres.TLS_REQUEST || request == Postgres.GSS_REQUEST
                ? new Postgres(request == Postgres.TLS_REQUEST)
                : new Other();
    }

    @SuppressWarnings("JdkObsolete") // This is the streaming use that hitEnd is for.
    private static Greeting http(String text) {
        Matcher line =
                Pattern.compile("[A-Z-]{3,20} [^\\x00- ]++ HTTP/1\\.[01]\r?\n").matcher(text);
        if (!line.lookingAt()) {
            return line.hitEnd() ? new Incomplete() : new Other();
        }
        Matcher end = Pattern.compile("\n\r?\n").matcher(text);
        if (!end.find()) {
            return new Incomplete();
        }
        Matcher host = Pattern.compile("(?i)\nhost:([^\n]*)").matcher(text).region(0, end.end());
        return new Http(
                host.find() ? HostNames.inAuthority(host.group(1).strip()).orElse(null) : null);
    }
}
