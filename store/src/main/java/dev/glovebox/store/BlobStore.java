package dev.glovebox.store;

import java.io.IOException;
import java.io.InputStream;
import java.util.stream.Stream;

/**
 * Content under keys. A key is words of letters, digits, '_' and '-', joined by slashes, and none may be the directory of
 * another. A reader sees all of a blob or none of it, and one that {@link #put} has returned for survives a crash.
 */
public interface BlobStore extends AutoCloseable {
    record Entry(String key, long bytes) {}

    /** Replaces what the key had. Returns false, and changes nothing, if the content is longer than the limit. */
    boolean put(String key, InputStream content, long maxBytes) throws IOException;

    /** @throws java.nio.file.NoSuchFileException if there is none */
    InputStream open(String key) throws IOException;

    boolean exists(String key) throws IOException;

    /** Does nothing if there is none. */
    void delete(String key) throws IOException;

    /** Those whose keys start with the text, in no order. It is read as it is used, and must be closed. */
    Stream<Entry> list(String prefix) throws IOException;

    /** How much more it can take, if it knows. */
    long freeBytes();

    @Override
    void close();
}
