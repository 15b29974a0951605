package dev.glovebox.gateway.policy;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.URLDecoder;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PatternsTest {
    @Provide
    Arbitrary<String> patterns() {
        return Arbitraries.of("a", "b", "*").list().ofMinSize(1).ofMaxSize(3).map(labels -> String.join(".", labels));
    }

    @Provide
    Arbitrary<String> names() {
        return Arbitraries.of("a", "b", "ab").list().ofMinSize(1).ofMaxSize(4).map(labels -> String.join(".", labels));
    }

    @Property(seed = "1")
    void aWildcardIsWholeLabels(@ForAll("patterns") String pattern, @ForAll("names") String name) {
        String model = pattern.replace(".", "\\.").replaceFirst("^\\*", ".+").replace("*", "[^.]+");
        assertThat(DomainPattern.parse(pattern.toUpperCase(Locale.ROOT) + ".").matches(name))
                .isEqualTo(name.matches(model));
    }

    @Property(seed = "1", tries = 3000)
    void aCeilingCoversOnlyWhatItMatches(
            @ForAll("patterns") String ceiling, @ForAll("patterns") String asked, @ForAll("names") String name) {
        DomainPattern most = DomainPattern.parse(ceiling);
        DomainPattern wanted = DomainPattern.parse(asked);
        assertThat(most.covers(wanted) && wanted.matches(name) && !most.matches(name))
                .isFalse();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                ".",
                "*ok.test",
                "ok..test",
                "ok.test..",
                "ok.test:443",
                "https://ok.test",
                "1.2.3.4",
                "o k.test"
            })
    void whatIsNotADomainIsRefused(String text) {
        assertThatThrownBy(() -> DomainPattern.parse(text)).hasMessageContaining("is not a domain");
    }

    @Test
    void anInternationalDomainMatchesItsAsciiForm() {
        assertThat(DomainPattern.parse("*.Bücher.test").matches("www.xn--bcher-kva.test"))
                .isTrue();
    }

    @Property(seed = "1")
    void aRangeHoldsTheAddressesThatShareItsPrefix(
            @ForAll int base, @ForAll @IntRange(max = 32) int prefix, @ForAll @IntRange(max = 31) int bit)
            throws UnknownHostException {
        List<Cidr> range = List.of(Cidr.parse(address(base).getHostAddress() + "/" + prefix));
        assertThat(Cidr.containing(range, address(base ^ (1 << 31 >>> bit))).isPresent())
                .isEqualTo(bit >= prefix);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "10.0.0.0/33",
                "010.0.0.0/8",
                "10/8",
                "10.0.0.256",
                "::ffff:a00:0/104",
                "::/129",
                "cafe",
                "10.0.0.0/"
            })
    void whatIsNotPlainlyARangeIsRefused(String text) {
        assertThatThrownBy(() -> Cidr.parse(text)).hasMessageContaining("is not a range");
    }

    @ParameterizedTest
    @ValueSource(strings = {"((a{1000}){1000}){1000}", "(a{1,1000}){1000,}", "(?=a)", "("})
    void anExpressionThatIsHugeOrNotRe2IsRefused(String text) {
        assertThatThrownBy(() -> new TextMatch(TextMatch.Kind.REGEX, text, false))
                .isInstanceOf(IllegalArgumentException.class);
    }

    @Property(seed = "1", tries = 3000)
    void noServerReadsAMatchedPathAsOutsideItsPrefix(@ForAll("paths") String path) {
        Rule rule = new Rule(
                DomainPattern.parse("a"),
                new RequestMatch(
                        new TextMatch(TextMatch.Kind.STARTS_WITH, "/api/", false), List.of(), List.of(), List.of()),
                new Action.Transform(List.of()));
        RequestTarget target = RequestTarget.parse(path).orElseThrow();
        try {
            if (NetworkPolicy.custom(List.of(), List.of(), List.of(), List.of(rule))
                    .match(new RequestHead("a", "GET", target, List.of()))
                    .isPresent()) {
                String once = URLDecoder.decode(target.path(), UTF_8);
                assertThat(Stream.of(target.path(), once, URLDecoder.decode(once, UTF_8))
                                .flatMap(read ->
                                        Stream.of(read, read.replace('\\', '/'), read.replaceAll(";[^/]*", ""))))
                        .allMatch(read -> Path.of(read).normalize().startsWith("/api"));
            }
        } catch (IllegalArgumentException e) {
            assertThat(e).hasMessageContaining("more than one way");
        }
    }

    @Provide
    Arbitrary<String> paths() {
        return Arbitraries.of("/", "api", "x", "..", ".", "%2e", "%2F", "%252e", "%252f", "\\", "%5c", ";", "%3b")
                .list()
                .ofMaxSize(7)
                .map(parts -> "/api/" + String.join("", parts));
    }

    private static Inet4Address address(int number) throws UnknownHostException {
        return (Inet4Address)
                InetAddress.getByAddress(ByteBuffer.allocate(4).putInt(number).array());
    }
}
