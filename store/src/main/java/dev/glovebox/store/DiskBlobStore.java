package dev.glovebox.store;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.stream.Stream;

/** A file for each blob. */
public final class DiskBlobStore implements BlobStore {
    private static final String DRAFT = ".draft";
    private static final int BUFFER_BYTES = 64 * 1024;

    private final Path root;

    /** Clears away the drafts that a crash left, so only one may be open on a data directory. */
    public DiskBlobStore(Path dataDirectory) throws IOException {
        this.root = Files.createDirectories(dataDirectory.resolve("blobs"));
        try (DirectoryStream<Path> drafts =
                Files.newDirectoryStream(root, file -> file.toString().endsWith(DRAFT))) {
            for (Path draft : drafts) {
                Files.delete(draft);
            }
        }
    }

    @Override
    public boolean put(String key, InputStream content, long maxBytes) throws IOException {
        Path target = file(key);
        Path draft = root.resolve(Ids.randomHex(16) + DRAFT);
        try (FileChannel file = FileChannel.open(draft, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE)) {
            // Not by transferFrom, which takes a failure to read for the end of the content.
            OutputStream out = Channels.newOutputStream(file);
            byte[] buffer = new byte[BUFFER_BYTES];
            for (int length; (length = content.read(buffer)) >= 0; ) {
                if (file.position() + length > maxBytes) {
                    return false;
                }
                out.write(buffer, 0, length);
            }
            file.force(true);
            Files.createDirectories(target.getParent());
            Files.move(draft, target, StandardCopyOption.ATOMIC_MOVE);
        } finally {
            Files.deleteIfExists(draft);
        }
        for (Path parent = target.getParent(); parent != null && parent.startsWith(root); parent = parent.getParent()) {
            try (FileChannel directory = FileChannel.open(parent)) {
                directory.force(true);
            }
        }
        return true;
    }

    @Override
    public InputStream open(String key) throws IOException {
        if (!exists(key)) {
            throw new NoSuchFileException(key);
        }
        return Files.newInputStream(file(key));
    }

    @Override
    public boolean exists(String key) {
        return Files.isRegularFile(file(key));
    }

    @Override
    public void delete(String key) throws IOException {
        if (exists(key)) {
            Files.deleteIfExists(file(key));
        }
    }

    @Override
    public Stream<Entry> list(String prefix) {
        Path start = root.resolve(BlobKeys.checkedPrefix(prefix).substring(0, prefix.lastIndexOf('/') + 1));
        return Files.isDirectory(start) ? beneath(start, prefix) : Stream.of();
    }

    @Override
    public long freeBytes() {
        return root.toFile().getUsableSpace();
    }

    @Override
    public void close() {}

    /** Unlike a walk, this does not fail when a file goes meanwhile. */
    @SuppressWarnings("StreamResourceLeak") // Closing the result closes it.
    private Stream<Entry> beneath(Path directory, String prefix) {
        try {
            return Files.list(directory).flatMap(file -> {
                String key = root.relativize(file).toString();
                if (!key.startsWith(prefix) || !BlobKeys.isKey(key)) {
                    return Stream.of();
                }
                return Files.isDirectory(file)
                        ? beneath(file, prefix)
                        : Stream.of(new Entry(key, file.toFile().length()));
            });
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private Path file(String key) {
        return root.resolve(BlobKeys.checked(key));
    }
}
