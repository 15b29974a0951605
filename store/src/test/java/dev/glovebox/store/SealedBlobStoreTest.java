package dev.glovebox.store;

import static dev.glovebox.store.SealedBlobStore.SEGMENT_BYTES;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SealedBlobStoreTest {
    private final Random random = new Random(15);
    private BlobStore raw;
    private BlobStore sealed;

    @BeforeEach
    void open(@TempDir Path directory) throws IOException {
        raw = new DiskBlobStore(directory);
        sealed = new SealedBlobStore(raw, MasterKey.in(directory));
    }

    @Test
    void contentOfAnyLengthComesBackAndTheLimitCountsOnlyContent() throws IOException {
        for (int length : List.of(1, 40, SEGMENT_BYTES - 1, SEGMENT_BYTES, SEGMENT_BYTES + 1, 3 * SEGMENT_BYTES)) {
            byte[] content = bytes(length);
            assertThat(sealed.put("a", new ByteArrayInputStream(content), length - 1))
                    .isFalse();
            assertThat(sealed.put("a", new ByteArrayInputStream(content), length))
                    .isTrue();
            assertThat(read(sealed, "a")).isEqualTo(content);
            assertThat(read(raw, "a")).hasSize((int) SealedBlobStore.storedBytes(length));
        }
        put(sealed, "a", "a secret".getBytes(ISO_8859_1));
        assertThat(read(raw, "a")).asString(ISO_8859_1).doesNotContain("secret");
        put(sealed, "a", new byte[0]);
        assertThat(read(sealed, "a")).isEmpty();
    }

    @Test
    void anObjectFromBeforeSealingOpensAsItIs() throws IOException {
        for (int length : List.of(0, 3, 16, 17, 2 * SEGMENT_BYTES)) {
            byte[] content = bytes(length);
            put(raw, "a", content);
            assertThat(read(sealed, "a")).isEqualTo(content);
        }
    }

    @Test
    void anObjectThatWasChangedCutOrRenamedIsRefused() throws IOException {
        put(sealed, "a", bytes(2 * SEGMENT_BYTES));
        byte[] object = read(raw, "a");
        assertRefused("b", object);
        assertRefused("a", Arrays.copyOf(object, object.length - 16));
        for (int i = 0; i < 20; i++) {
            assertRefused("a", Arrays.copyOf(object, random.nextInt(16, object.length)));
            byte[] changed = object.clone();
            changed[random.nextInt(16, object.length)] ^= 1;
            assertRefused("a", changed);
        }
    }

    private void assertRefused(String key, byte[] object) throws IOException {
        put(raw, key, object);
        assertThatThrownBy(() -> read(sealed, key))
                .isInstanceOf(IOException.class)
                .hasMessageContaining("is damaged");
    }

    private byte[] bytes(int length) {
        byte[] bytes = new byte[length];
        random.nextBytes(bytes);
        return bytes;
    }

    private static void put(BlobStore store, String key, byte[] content) throws IOException {
        store.put(key, new ByteArrayInputStream(content), Long.MAX_VALUE);
    }

    private static byte[] read(BlobStore store, String key) throws IOException {
        try (InputStream content = store.open(key)) {
            return content.readAllBytes();
        }
    }
}
