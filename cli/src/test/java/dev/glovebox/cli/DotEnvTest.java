package dev.glovebox.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Map;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Chars;
import org.junit.jupiter.api.Test;

class DotEnvTest {
    @Test
    void itReadsWhatPeopleWrite() {
        assertThat(DotEnv.parse("# a\n\n export A = 1 # b\nB='x #\ny'\nC=\nD=a=b#c\nE= # none\nA=\"\\\"$2\\n\""))
                .containsExactly(
                        Map.entry("A", "\"$2\n"),
                        Map.entry("B", "x #\ny"),
                        Map.entry("C", ""),
                        Map.entry("D", "a=b#c"),
                        Map.entry("E", ""));
    }

    @Test
    void aMistakeIsNamedByItsLineAndNotQuoted() {
        assertThatThrownBy(() -> DotEnv.parse("A=1\nsk-secret\n")).hasMessage("line 2: expected KEY=VALUE");
        assertThatThrownBy(() -> DotEnv.parse("A=\"open\nB=2"))
                .hasMessage("line 1: the value of A must end with its closing quote");
    }

    @Property(seed = "1", tries = 500)
    void aQuotedValueComesBackAsItWas(
            @ForAll @Chars({'a', ' ', '"', '\'', '\\', '#', '\n', 'n', '$', '='}) String value) {
        assertThat(DotEnv.parse("A=\"" + value.replace("\\", "\\\\").replace("\"", "\\\"") + "\" # c\nB=1"))
                .isEqualTo(Map.of("A", value, "B", "1"));
    }
}
