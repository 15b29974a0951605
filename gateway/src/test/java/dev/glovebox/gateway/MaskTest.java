package dev.glovebox.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.gateway.policy.Header;
import java.io.ByteArrayOutputStream;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.Test;

class MaskTest {
    private static final String SECRET = "abcabd";

    @Provide
    Arbitrary<List<String>> pieces() {
        return Arbitraries.of("a", "abc", "abd", "bcabd", "ab", "c", "d", "\n", SECRET, "")
                .list()
                .ofMaxSize(12);
    }

    @Property(seed = "1")
    void aSecretIsMaskedWhereverTheStreamIsCutAndNothingElseChanges(@ForAll("pieces") List<String> pieces) {
        assertThat(masked(pieces, false)).isEqualTo(String.join("", pieces).replace(SECRET, "******"));
    }

    @Property(seed = "1")
    void aPauseLetsOutThreeBytesOfItAtMost(@ForAll("pieces") List<String> pieces) {
        String model = Pattern.quote(String.join("", pieces)).replace(SECRET, "\\E[a*][b*][c*]\\*{3}\\Q");
        assertThat(masked(pieces, true)).matches(model);
    }

    @Test
    void howMuchIsHeldBackDoesNotConfirmAGuess() {
        assertThat(new Mask(List.of(SECRET)).push("guess abca".getBytes(UTF_8)))
                .hasSameSizeAs(new Mask(List.of(SECRET)).push("guess xyzx".getBytes(UTF_8)));
    }

    @Test
    void norDoesAPause() {
        assertThat(Stream.of("guess abcab", "guess abcax").map(guess -> {
                    Mask mask = new Mask(List.of(SECRET));
                    return mask.push(guess.getBytes(UTF_8)).length + mask.pause().length;
                }))
                .containsOnly(6);
    }

    @Test
    void theCredentialInEachHeaderIsFound() {
        assertThat(Mask.secretsIn(List.of(
                        new Header("Authorization", "Bearer token/one"),
                        new Header("Authorization", "Basic dXNlcjpwYXNzd29yZA=="),
                        new Header("Cookie", "a=1; session=cookie-value"),
                        new Header("Content-Type", "application/json"),
                        new Header("X-Api-Version", "2026-01-01"))))
                .containsExactlyInAnyOrder(
                        "token/one",
                        "token\\/one",
                        "token%2Fone",
                        "dXNlcjpwYXNzd29yZA==",
                        "dXNlcjpwYXNzd29yZA%3D%3D",
                        "password",
                        "cookie-value");
    }

    private static String masked(List<String> pieces, boolean pausing) {
        Mask mask = new Mask(List.of(SECRET));
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        for (String piece : pieces) {
            out.writeBytes(mask.push(piece.getBytes(UTF_8)));
            out.writeBytes(pausing ? mask.pause() : new byte[0]);
        }
        out.writeBytes(mask.end());
        return out.toString(UTF_8);
    }
}
