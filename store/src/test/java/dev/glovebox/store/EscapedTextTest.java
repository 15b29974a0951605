package dev.glovebox.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class EscapedTextTest {
    private static final List<String> PIECES =
            List.of("\0", "\1", "\2", "\uffff", "\ud83d", "\ude00", "ffff", "d8", "00", "0041", "$1", "\\", "é");

    @ParameterizedTest
    @EnumSource
    void anyStringComesBackThroughUtf8(EscapedText escaping) {
        Random random = new Random(1);
        for (int round = 0; round < 5000; round++) {
            String text = random.ints(random.nextInt(8), 0, PIECES.size())
                    .mapToObj(PIECES::get)
                    .collect(joining());
            String stored = new String(escaping.escape(text).getBytes(UTF_8), UTF_8);
            assertThat(escaping.unescape(stored)).isEqualTo(text);
        }
    }

    @Test
    void whatIsStoredAlreadyKeepsItsForm() {
        assertThat(EscapedText.SQLITE.escape(Samples.AWKWARD)).isEqualTo(Samples.AWKWARD);
        assertThat(EscapedText.SQLITE.unescape(Samples.AWKWARD)).isEqualTo(Samples.AWKWARD);
        assertThat(EscapedText.POSTGRESQL.escape("\0\1\uffff\ud800 😀")).isEqualTo("\1\1\1\2\uffffffff\uffffd800 😀");
    }
}
