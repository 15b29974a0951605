package dev.glovebox.sandboxes.disks;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.machine.Attestation;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;

class FormatsTest {
    @Property(seed = "1", tries = 100)
    void aPageSurvivesARoundTripAndNoPartOfItPassesForWhole(@ForAll long seed) throws IOException {
        Random random = new Random(seed);
        ManifestPage page = page(random);
        byte[] bytes = page.encode();
        assertThat(ManifestPage.decode(bytes)).usingRecursiveComparison().isEqualTo(page);
        for (int length : List.of(random.nextInt(bytes.length), bytes.length + 1)) {
            assertThatThrownBy(() -> ManifestPage.decode(Arrays.copyOf(bytes, length)))
                    .isInstanceOf(IOException.class);
        }
    }

    @Property(seed = "1")
    void aDamagedPageIsWithinBoundsOrAnIoError(@ForAll long seed) {
        Random random = new Random(seed);
        try {
            assertThat(ManifestPage.decode(damage(page(random).encode(), random))
                            .entries())
                    .allMatch(entry -> entry.index() >= 0 && entry.index() < 1 << 24);
        } catch (IOException e) {
            assertThat(e).hasMessageContaining("damaged");
        }
    }

    @Property(seed = "1", tries = 100)
    void contentSurvivesCompressionAndNeverExpandsPastTheLimit(
            @ForAll long seed, @ForAll @IntRange(max = 200_000) int length, @ForAll @IntRange(max = 8) int bits)
            throws IOException {
        Random random = new Random(seed);
        byte[] content = bytes(random, length);
        for (int i = 0; i < length; i++) {
            content[i] = (byte) (content[i] & ((1 << bits) - 1));
        }
        ByteBuffer buffer = Compression.compress(content);
        byte[] packed = new byte[buffer.remaining()];
        buffer.get(packed);
        assertThat(packed.length).isLessThanOrEqualTo(length + Compression.HEADER_BYTES);
        assertThat(Compression.expand(packed, length)).isEqualTo(content);
        assertThatThrownBy(() -> Compression.expand(packed, length - 1)).isInstanceOf(IOException.class);
        try {
            assertThat(Compression.expand(damage(packed, random), length).length)
                    .isLessThanOrEqualTo(length);
        } catch (IOException e) {
            assertThat(e).hasMessageContaining("cannot be decompressed");
        }
    }

    private static ManifestPage page(Random random) {
        List<ManifestPage.Entry> entries = new ArrayList<>();
        for (int left = random.nextInt(6); left > 0; left--) {
            long index = random.nextInt(1 << 24);
            entries.add(
                    random.nextBoolean()
                            ? new ManifestPage.Inline(index, bytes(random, random.nextInt(1, 40)))
                            : new ManifestPage.Stored(index, hex(random, 32), hex(random, 16)));
        }
        Attestation.Kind kind = List.of(Attestation.Kind.values()).get(random.nextInt(3));
        return new ManifestPage(
                new Attestation(
                        "snap_1", kind, "v1", random.nextLong(), random.nextLong(), hex(random, 8), hex(random, 8)),
                entries,
                random.nextBoolean());
    }

    private static byte[] damage(byte[] bytes, Random random) {
        byte[] damaged = bytes.clone();
        damaged[random.nextInt(Math.min(damaged.length, 300))] = (byte) random.nextInt();
        return damaged;
    }

    private static String hex(Random random, int count) {
        return HexFormat.of().formatHex(bytes(random, count));
    }

    private static byte[] bytes(Random random, int count) {
        byte[] bytes = new byte[count];
        random.nextBytes(bytes);
        return bytes;
    }
}
