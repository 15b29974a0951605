package dev.glovebox.gateway.wire;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Locale;
import java.util.Random;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;

class GreetingTest {
    @Provide
    Arbitrary<String> names() {
        return Arbitraries.strings()
                .alpha()
                .numeric()
                .ofMinLength(1)
                .ofMaxLength(40)
                .list()
                .ofMinSize(1)
                .ofMaxSize(4)
                .map(labels -> String.join(".", labels) + ".test");
    }

    @Property(seed = "1", tries = 200)
    void aRealHelloGivesItsNameOnlyOnceWholeHoweverItIsCutIntoRecords(
            @ForAll("names") String name, @ForAll @IntRange(min = 1, max = 700) int recordBytes, @ForAll Random random)
            throws Exception {
        byte[] message = hello(name);
        ByteArrayOutputStream records = new ByteArrayOutputStream();
        for (int from = 0; from < message.length; from += recordBytes) {
            records.writeBytes(record(Arrays.copyOfRange(message, from, Math.min(from + recordBytes, message.length))));
        }
        byte[] wire = records.toByteArray();
        assertThat(Greeting.of(wire)).isEqualTo(new Greeting.Tls(name.toLowerCase(Locale.ROOT)));
        assertThat(Greeting.of(Arrays.copyOf(wire, random.nextInt(wire.length))))
                .isEqualTo(new Greeting.Incomplete());
    }

    @Property(seed = "1", tries = 300)
    void aDamagedHelloGivesNoNameThatIsNotInIt(@ForAll Random random) throws Exception {
        byte[] wire = record(hello("ok.test"));
        for (int i = random.nextInt(4); i >= 0; i--) {
            wire[random.nextInt(160)] = (byte) random.nextInt();
        }
        assertThat(new String(wire, ISO_8859_1))
                .containsIgnoringCase(requireNonNullElse(Greeting.of(wire).name(), ""));
    }

    @Property(seed = "1")
    void anyBytesAreDecidedByTheLimit(@ForAll("starts") String start, @ForAll byte[] rest) {
        byte[] bytes = Arrays.copyOf(start.getBytes(ISO_8859_1), Greeting.MAX_BYTES);
        System.arraycopy(rest, 0, bytes, start.length(), rest.length);
        assertThat(Greeting.of(bytes)).isNotInstanceOf(Greeting.Incomplete.class);
    }

    @Provide
    Arbitrary<String> starts() {
        return Arbitraries.of("", "\26\3\1", "\26\3\1\77\0\1\377", "\0\0\0\10", "GET /", "GET / HTTP/1.1\r\n");
    }

    @Test
    void aHelloWithTwoNamesIsNotTakenForTls() {
        byte[] name = HexFormat.of().parseHex("0000000600040000" + "0161");
        IntFunction<Greeting> with = count -> {
            ByteBuffer hello = ByteBuffer.allocate(44 + count * name.length)
                    .putInt(1 << 24 | (40 + count * name.length))
                    .position(42);
            hello.putShort((short) (count * name.length));
            IntStream.range(0, count).forEach(_ -> hello.put(name));
            return Greeting.of(record(hello.array()));
        };
        assertThat(IntStream.of(0, 1, 2).mapToObj(with))
                .containsExactly(new Greeting.Tls(null), new Greeting.Tls("a"), new Greeting.Other());
    }

    @Test
    void otherProtocolsAreToldApartWithoutWaiting() {
        assertThat(Stream.of(
                                "GET / HTTP/1.1\r\nhOST:  OK.test.:80\r\n\r\n",
                                "GET / HTTP/1.0\n\nHost: body.test\n",
                                "GET / HTTP/1.1\r\n",
                                "SSH-2.0-x\r\n",
                                "GET key\r\n",
                                "PRI * HTTP/2.0\r\n")
                        .map(text -> Greeting.of(text.getBytes(ISO_8859_1))))
                .containsExactly(
                        new Greeting.Http("ok.test"),
                        new Greeting.Http(null),
                        new Greeting.Incomplete(),
                        new Greeting.Other(),
                        new Greeting.Other(),
                        new Greeting.Other());
        assertThat(Greeting.of(Greeting.Postgres.tlsRequest())).isEqualTo(new Greeting.Postgres(true));
    }

    private static byte[] hello(String name) throws Exception {
        SSLEngine engine = SSLContext.getDefault().createSSLEngine(name, 443);
        engine.setUseClientMode(true);
        ByteBuffer out = ByteBuffer.allocate(1 << 15);
        engine.wrap(ByteBuffer.allocate(0), out);
        return Arrays.copyOfRange(out.array(), 5, out.position());
    }

    private static byte[] record(byte[] part) {
        return ByteBuffer.allocate(5 + part.length)
                .put(new byte[] {22, 3, 1})
                .putShort((short) part.length)
                .put(part)
                .array();
    }
}
