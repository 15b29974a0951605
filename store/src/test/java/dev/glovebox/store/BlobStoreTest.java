package dev.glovebox.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.io.UncheckedIOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

@ParameterizedClass
@ValueSource(strings = {"disk", "s3"})
@Order(Integer.MAX_VALUE)
class BlobStoreTest {
    private static final int PART = 5 << 20;

    @Parameter
    String kind;

    @TempDir
    Path directory;

    private BlobStore store;

    @BeforeEach
    void open() throws IOException {
        store = kind.equals("disk")
                ? new DiskBlobStore(directory)
                : S3BlobStore.open(S3Server.shared().newAddress());
    }

    @AfterEach
    void close() {
        if (store != null) {
            store.close();
        }
    }

    @Test
    void contentOfAnySizeUpToTheLimitComesBack() throws IOException {
        for (int size : List.of(0, 1, PART, PART + 1)) {
            assertThat(store.put("a/b/c", content(size), size)).isTrue();
            try (InputStream stored = store.open("a/b/c")) {
                assertThat(Arrays.mismatch(stored.readAllBytes(), content(size).readAllBytes()))
                        .isEqualTo(-1);
            }
        }
        assertThat(store.freeBytes()).isPositive();
    }

    @Test
    void contentThatIsTooLongOrCutShortChangesNothing() throws IOException {
        store.put("key", content(3), Long.MAX_VALUE);
        for (int limit : List.of(0, PART - 1, PART)) {
            assertThat(store.put("key", content(limit + 1), limit)).isFalse();
        }
        InputStream closed = InputStream.nullInputStream();
        closed.close();
        assertThatThrownBy(() -> store.put("key", new SequenceInputStream(content(PART + 1), closed), Long.MAX_VALUE))
                .isInstanceOf(IOException.class);
        assertThat(listed("")).containsExactly(new BlobStore.Entry("key", 3));
    }

    @Test
    void aMissingBlobIsNoSuchFileAndCanBeDeletedAgain() throws IOException {
        store.put("chunks/a", content(1), 1);
        assertThat(store.exists("chunks/a")).isTrue();
        store.delete("chunks/a");
        store.delete("chunks/a");
        assertThat(store.exists("chunks/a")).isFalse();
        assertThatThrownBy(() -> store.open("chunks/a")).isInstanceOf(NoSuchFileException.class);
    }

    @Test
    void aPrefixNeedNotEndAtASlash() throws IOException {
        for (String key : List.of("run_1", "chunks/aa/1", "chunks/ab/2", "chunks/b/3", "chunks2")) {
            store.put(key, content(1), 1);
        }
        assertThat(listed("chunks/a"))
                .extracting(BlobStore.Entry::key)
                .containsExactlyInAnyOrder("chunks/aa/1", "chunks/ab/2");
        assertThat(Stream.of("", "chunks", "chunks/", "none/")
                        .map(prefix -> listed(prefix).size()))
                .containsExactly(5, 4, 3, 0);
    }

    @Test
    void writersOfOneKeyDoNotDisturbEachOther() {
        assertThat(IntStream.range(0, 8)
                        .mapToObj(_ -> CompletableFuture.supplyAsync(
                                () -> {
                                    try {
                                        return store.put("chunks/same", content(100_000), 100_000);
                                    } catch (IOException e) {
                                        throw new UncheckedIOException(e);
                                    }
                                },
                                Thread::startVirtualThread))
                        .toList())
                .allMatch(CompletableFuture::join);
        assertThat(listed("")).containsExactly(new BlobStore.Entry("chunks/same", 100_000));
    }

    @Test
    void aKeyCannotLeaveTheStore() {
        for (String key : List.of("", "../a", "/a", "a/", "a//b", "a.draft", "a\0")) {
            assertThatThrownBy(() -> store.put(key, content(1), 1)).isInstanceOf(IllegalArgumentException.class);
        }
        assertThatThrownBy(() -> listed("../")).isInstanceOf(IllegalArgumentException.class);
    }

    private List<BlobStore.Entry> listed(String prefix) {
        try (Stream<BlobStore.Entry> entries = store.list(prefix)) {
            return entries.toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static InputStream content(int size) {
        byte[] bytes = new byte[size];
        new Random(size).nextBytes(bytes);
        return new ByteArrayInputStream(bytes);
    }
}
