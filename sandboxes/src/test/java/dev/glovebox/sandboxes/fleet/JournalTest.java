package dev.glovebox.sandboxes.fleet;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.store.BlobStore;
import dev.glovebox.store.DiskBlobStore;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class JournalTest {
    @TempDir
    Path directory;

    private BlobStore blobs;

    @BeforeEach
    void open() throws IOException {
        blobs = new DiskBlobStore(directory);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3})
    void aFileComesBackWholeHoweverItGrewAndWhoeverHadIt(int seed) throws IOException {
        Random random = new Random(seed);
        ByteArrayOutputStream written = new ByteArrayOutputStream();
        for (int node = 0; node < 4; node++) {
            Path root = directory.resolve("node" + node);
            Journal journal = new Journal(root, blobs);
            Path folder = root.resolve("audit/box");
            Path file = folder.resolve("0.log");
            journal.restore(folder, folder);
            for (int writes = random.nextInt(1, 5); writes > 0; writes--) {
                int toBoundary = Journal.BLOCK_BYTES - written.size() % Journal.BLOCK_BYTES;
                byte[] bytes = new byte
                        [List.of(1, toBoundary, toBoundary + 1, random.nextInt(1, Journal.BLOCK_BYTES))
                                .get(random.nextInt(4))];
                random.nextBytes(bytes);
                written.write(bytes);
                Files.write(file, bytes, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
                journal.touch(file);
                if (random.nextBoolean()) {
                    journal.sendChanged();
                }
            }
            journal.send(folder);
            journal.drop(folder);
            assertThat(read(journal, file)).isEqualTo(written.toByteArray());
        }
    }

    @Test
    void aWriteThatArrivesLateReplacesNothingAndADeletedFileLeavesNothing() throws IOException {
        Path file = Files.createDirectories(directory.resolve("output/box")).resolve("command");
        Journal journal = new Journal(directory, blobs);
        Files.writeString(file, "one two");
        journal.send(file.getParent());
        blobs.put("output/box/command/0-3", new ByteArrayInputStream("one".getBytes(UTF_8)), 3);
        assertThat(read(journal, file)).asString(UTF_8).isEqualTo("one two");
        Files.delete(file);
        journal.touch(file);
        journal.sendChanged();
        assertThat(blobs.list("output/")).isEmpty();
    }

    private static byte[] read(Journal journal, Path file) throws IOException {
        Journal.Content content = journal.open(file);
        try (InputStream stream = content.stream()) {
            byte[] bytes = stream.readAllBytes();
            assertThat(content.bytes()).isEqualTo(bytes.length);
            return bytes;
        }
    }
}
