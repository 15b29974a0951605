package dev.glovebox.sandboxes.audit;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.FileInputStream;
import java.io.FileNotFoundException;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Records in order, one JSON object a line, in files named for their first record's number. When a new file is begun,
 * the oldest beyond the limit is deleted.
 */
final class Lane {
    static final int SEGMENT_BYTES = 2 << 20;
    static final int SEGMENTS = 4;

    private static final JsonMapper JSON = new JsonMapper();

    /** @param json one line, without its end */
    record Entry(long number, String json) {}

    private final Path directory;
    private final String name;
    private final Consumer<Path> onChange;
    private @Nullable Path current;
    private long size;
    private boolean torn;

    Lane(Path directory, String name, Consumer<Path> onChange) {
        this.onChange = onChange;
        this.directory = directory;
        this.name = name;
    }

    /** Finds where an earlier server left off, and returns the last number. */
    long recover() throws IOException {
        List<Path> segments = segments();
        if (segments.isEmpty()) {
            return 0;
        }
        current = segments.getLast();
        size = Files.size(current);
        torn = true;
        long last = firstNumber(current);
        try (Cursor cursor = new Cursor(last - 1)) {
            for (Entry entry; (entry = cursor.peek()) != null; cursor.advance()) {
                last = entry.number();
            }
        }
        return last;
    }

    /** The file is opened each time, so that an idle sandbox costs no descriptor. */
    void append(long number, String json) throws IOException {
        if (current == null || size >= SEGMENT_BYTES) {
            List<Path> old = segments();
            Files.createDirectories(directory);
            for (Path segment : old.subList(0, Math.max(0, old.size() - SEGMENTS + 1))) {
                Files.delete(segment);
                onChange.accept(segment);
            }
            current = directory.resolve("%s.%016d.v1".formatted(name, number));
            size = 0;
        }
        // A crash or a full disk may have left half a line, which must not spoil this one.
        byte[] line = ((torn ? "\n" : "") + json + "\n").getBytes(UTF_8);
        torn = true;
        try (OutputStream out = new FileOutputStream(current.toFile(), true)) {
            out.write(line);
        }
        torn = false;
        size += line.length;
        onChange.accept(current);
    }

    /** The next record goes in a new file. */
    void closeSegment() {
        current = null;
    }

    List<Path> segments() throws IOException {
        try (Stream<Path> files = Files.list(directory)) {
            return files.filter(file -> file.getFileName().toString().startsWith(name + "."))
                    .sorted()
                    .toList();
        } catch (NoSuchFileException e) {
            return List.of();
        }
    }

    private long firstNumber(Path segment) {
        return Long.parseLong(
                segment.getFileName().toString().substring(name.length() + 1).replace(".v1", ""));
    }

    /** Reads on as records are added. */
    final class Cursor implements Closeable {
        private final ByteArrayOutputStream line = new ByteArrayOutputStream();
        private final long after;
        private long segment = -1;
        private InputStream in = InputStream.nullInputStream();
        private @Nullable Entry next;

        Cursor(long after) {
            this.after = after;
        }

        /** Null if there is none yet. */
        @Nullable
        Entry peek() throws IOException {
            while (next == null && !readEntry()) {
                Optional<Path> following = following();
                // Once more, since this file may have got its last record just before that one was begun.
                if (following.isEmpty() || readEntry()) {
                    break;
                }
                in.close();
                line.reset();
                segment = firstNumber(following.get());
                try {
                    in = new BufferedInputStream(
                            new FileInputStream(following.get().toFile()));
                } catch (FileNotFoundException expired) {
                    in = InputStream.nullInputStream();
                }
            }
            return next;
        }

        void advance() {
            next = null;
        }

        private Optional<Path> following() throws IOException {
            List<Path> later = segments().stream()
                    .filter(path -> firstNumber(path) > segment)
                    .toList();
            return later.stream()
                    .filter(path -> firstNumber(path) <= after + 1)
                    .reduce((_, last) -> last)
                    .or(() -> later.stream().findFirst());
        }

        private boolean readEntry() throws IOException {
            for (int c; next == null && (c = in.read()) >= 0; ) {
                if (c != '\n') {
                    line.write(c);
                    continue;
                }
                String json = line.toString(UTF_8);
                line.reset();
                try {
                    long number = JSON.readTree(json).path("seq").asLong();
                    next = number > after ? new Entry(number, json) : null;
                } catch (JsonProcessingException _) {
                    // Half a line.
                }
            }
            return next != null;
        }

        @Override
        public void close() throws IOException {
            in.close();
        }
    }
}
