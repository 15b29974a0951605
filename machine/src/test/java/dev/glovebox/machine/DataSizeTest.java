package dev.glovebox.machine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.Locale;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.LongRange;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DataSizeTest {
    @Property(seed = "1")
    void readsEverySpellingOfAUnit(
            @ForAll @IntRange(max = 100_000) int count,
            @ForAll @IntRange(min = 1, max = 4) int power,
            @ForAll @IntRange(max = 2) int spelling,
            @ForAll boolean lower) {
        String text = count
                + (lower ? " " : "")
                + "KMGT".charAt(power - 1)
                + List.of("", "B", "iB").get(spelling);
        assertThat(DataSize.parse(lower ? text.toLowerCase(Locale.ROOT) : text).bytes())
                .isEqualTo((long) count << (10 * power));
    }

    @Property(seed = "1")
    void readsWhatItPrintsToWithinRounding(@ForAll @LongRange(max = 1L << 50) long bytes) {
        assertThat(Math.abs(DataSize.parse(new DataSize(bytes).toString()).bytes() - bytes))
                .isLessThanOrEqualTo(bytes / 19);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "G", "-1G", "1,5G", "1e3", "2X", "9999999999999999999T"})
    void refusesAnythingElseByQuotingIt(String text) {
        assertThatThrownBy(() -> DataSize.parse(text))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining("'" + text + "'");
    }
}
