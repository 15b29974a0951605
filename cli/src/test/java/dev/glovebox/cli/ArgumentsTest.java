package dev.glovebox.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Chars;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.StringLength;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ArgumentsTest {
    @Property(seed = "1")
    void aDurationIsTheSumOfItsParts(
            @ForAll @IntRange(max = 999) int days,
            @ForAll @IntRange(max = 99) int minutes,
            @ForAll @IntRange(min = 1, max = 9999) int millis) {
        assertThat(Durations.parse("%dd %dM%dms".formatted(days, minutes, millis)))
                .isEqualTo(Duration.ofDays(days).plusMinutes(minutes).plusMillis(millis));
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "5", "0s", "-1s", "1h30", "1w", "999999999d"})
    void anAmbiguousOrImpossibleDurationIsRefused(String text) {
        assertThatThrownBy(() -> Durations.parse(text)).hasMessageContaining("'" + text + "'");
    }

    @Property(seed = "1")
    void anAddressWithNoHostIsLoopback(@ForAll @IntRange(max = 65535) int port) {
        assertThat(Stream.of("" + port, ":" + port, "127.0.0.1:" + port).map(ListenAddress::parse))
                .containsOnly(new ListenAddress("127.0.0.1", port));
        assertThat(ListenAddress.parse("[::1]:" + port).url(true, port)).isEqualTo("https://[::1]:" + port);
        assertThatThrownBy(() -> ListenAddress.parse("host:" + (port + 65536))).hasMessageContaining("HOST:PORT");
    }

    @ParameterizedTest
    @CsvSource({"a/b.py, b.py", "a/b/, b", "., .", "a/., .", "a:/x/y, /x/y", "a/b:x/, x/b", "a/b:., b", "a:b:, a:b"})
    void aTransferKeepsItsLastNameUnlessGivenAnother(String argument, String target) {
        assertThat(Transfer.parse("--copy", argument).target()).isEqualTo(target);
    }

    @Property(seed = "1")
    void noNameFromAGuestLeadsOutsideTheOutput(@ForAll @Chars({'.', '/', 'a'}) @StringLength(max = 8) String name) {
        Path root = Path.of("/no-such-directory/out");
        try {
            assertThat(CopyOut.beneath(root, name).normalize().startsWith(root)).isTrue();
        } catch (IOException refused) {
            assertThat(refused).hasMessageContaining("leads outside");
        }
    }

    @Test
    void anOutputIsNeverWrittenThroughALink(@TempDir Path directory) throws IOException {
        Files.createSymbolicLink(directory.resolve("link"), directory.getParent());
        assertThatThrownBy(() -> CopyOut.beneath(directory, "link/file")).hasMessageContaining("through the link");
    }
}
