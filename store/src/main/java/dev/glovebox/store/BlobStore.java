package dev.glovebox.store;

import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;

/** Files that never change, each under an id. One that {@link #put} has returned for is on disk. */
public final class BlobStore {
    private static final String DRAFT = ".draft";

    private final Path root;

    public BlobStore(Path root) throws IOException {
        this.root = Files.createDirectories(root);
    }

    /** Returns false, and keeps nothing, if the content is longer than the limit. */
    public boolean put(String id, InputStream content, long maxBytes) throws IOException {
        Path draft = root.resolve(id + DRAFT);
        try (FileChannel file = FileChannel.open(draft, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE)) {
            if (file.transferFrom(Channels.newChannel(content), 0, maxBytes + 1) > maxBytes) {
                return false;
            }
            file.force(true);
            Files.move(draft, root.resolve(id), StandardCopyOption.ATOMIC_MOVE);
        } finally {
            Files.deleteIfExists(draft);
        }
        try (FileChannel directory = FileChannel.open(root)) {
            directory.force(true);
        }
        return true;
    }

    public InputStream open(String id) throws IOException {
        return Files.newInputStream(root.resolve(id));
    }

    public void delete(String id) throws IOException {
        Files.deleteIfExists(root.resolve(id + DRAFT));
        Files.deleteIfExists(root.resolve(id));
    }

    public long freeBytes() {
        return root.toFile().getUsableSpace();
    }
}
