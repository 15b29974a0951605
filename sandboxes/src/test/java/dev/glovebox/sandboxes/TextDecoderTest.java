package dev.glovebox.sandboxes;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.List;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;

class TextDecoderTest {
    @Property(seed = "1")
    void theTextDoesNotDependOnWhereTheChunksEnd(
            @ForAll String text, @ForAll byte[] noise, @ForAll @IntRange(min = 1, max = 7) int chunk) {
        for (byte[] bytes : List.of((text + "€😀").getBytes(UTF_8), noise)) {
            TextDecoder decoder = new TextDecoder();
            StringBuilder decoded = new StringBuilder();
            for (int start = 0; start < bytes.length; start += chunk) {
                decoded.append(decoder.decode(ByteBuffer.wrap(bytes, start, Math.min(chunk, bytes.length - start))));
            }
            assertThat(decoded + decoder.finish()).isEqualTo(new String(bytes, UTF_8));
        }
    }
}
