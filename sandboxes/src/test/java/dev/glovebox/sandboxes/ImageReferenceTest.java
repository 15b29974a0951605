package dev.glovebox.sandboxes;

import static org.assertj.core.api.Assertions.assertThat;

import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ImageReferenceTest {
    @ParameterizedTest
    @CsvSource({
        "app, app:latest",
        "team/app:1.2, team/app:1.2",
        "docker.io/alpine, docker.io/library/alpine:latest",
        "LocalHost:5000/a/b, localhost:5000/a/b:latest",
        "../app,",
        "a.test/../b,",
        "a.test/App,",
        "app:,",
        "https://a.test/app,",
        "app@sha256:12,"
    })
    void aNameHasOneSpelling(String given, String expected) {
        assertThat(ImageReference.parse(given).map(ImageReference::toString).orElse(null))
                .isEqualTo(expected);
    }

    @Property(seed = "1", tries = 3000)
    void whateverIsAcceptedIsSafeInAUrlAndReadsBackTheSame(@ForAll("names") String text) {
        ImageReference.parse(text).ifPresent(reference -> {
            assertThat(ImageReference.parse(reference.toString())).contains(reference);
            assertThat(reference.toString()).matches("[\\w.:/@-]+").doesNotContain("/.", "//");
        });
    }

    @Provide
    Arbitrary<String> names() {
        return Arbitraries.of("a", "b.test", "/", ":", "5", ".", "@sha256:" + "0".repeat(64), "?", "docker.io/")
                .list()
                .ofMaxSize(6)
                .map(parts -> String.join("", parts));
    }
}
