package dev.glovebox.workers;

import static org.assertj.core.api.Assertions.assertThat;

import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Chars;
import net.jqwik.api.constraints.IntRange;

class TaggedOutputTest {
    @Property(seed = "1")
    void findsTheOutcomeAndKeepsTheLogHoweverTheyAreCut(
            @ForAll @Chars({'a', 'x', '\0', '\n'}) String before, @ForAll @IntRange(min = 1, max = 9) int piece) {
        StringBuilder log = new StringBuilder();
        TaggedOutput output = new TaggedOutput("abc", log::append);
        String all = before + "\0abc{}\t[1]\n";
        for (int at = 0; at < all.length(); at += piece) {
            output.accept(false, all.substring(at, Math.min(all.length(), at + piece)));
        }
        assertThat(output.hasEnough()).isFalse();
        output.accept(true, "\0abc\n");
        assertThat(output.outcome()).contains("{}\n[1]");
        assertThat(log).hasToString(before.replace("\0", ""));
    }
}
