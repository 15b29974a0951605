package dev.glovebox.server;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SpellingTest {
    private static final List<String> KNOWN =
            List.of("networkPolicy", "privatePorts", "timeout", "ports", "tags", "env", "cwd", "intervalMs");
    private static final Spelling SPELLING = new Spelling(KNOWN);

    @ParameterizedTest
    @CsvSource({
        "NETWORK_POLICY, networkPolicy",
        "networkPolicies, networkPolicy",
        "policy, networkPolicy",
        "private, privatePorts",
        "timeoutMs, timeout",
        "interval_seconds, intervalMs",
        "port, ports",
        "envs, env",
        "ports,",
        "cmd,",
        "timeoutAction,",
        "_,"
    })
    void suggestsOnlyForANearMiss(String given, String meant) {
        assertThat(SPELLING.meant(given).orElse(null)).isEqualTo(meant);
    }

    @Test
    void anyOneSlipOfTheFingersIsFound() {
        Random random = new Random(1);
        for (int round = 0; round < 2000; round++) {
            String name = KNOWN.get(random.nextInt(5));
            int at = random.nextInt(name.length() - 1);
            char letter = (char) random.nextInt('a', 'z' + 1);
            StringBuilder edited = new StringBuilder(name);
            String slip = (switch (random.nextInt(4)) {
                        case 0 -> edited.insert(at, letter);
                        case 1 -> edited.deleteCharAt(at);
                        case 2 -> edited.deleteCharAt(at).insert(at, letter);
                        default -> edited.deleteCharAt(at).insert(at + 1, name.charAt(at));
                    })
                    .toString();
            assertThat(SPELLING.meant(slip).orElse(slip)).as(slip).isEqualTo(name);
        }
    }
}
