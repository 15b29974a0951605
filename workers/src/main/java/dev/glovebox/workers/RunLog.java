package dev.glovebox.workers;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.OutputStreamWriter;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** What one run prints: its start in a file as it comes, and its last lines when it ends. */
final class RunLog implements Consumer<String> {
    static final int MAX_CHARACTERS = 1024 * 1024;

    private static final int TAIL_CHARACTERS = 4000;

    private final Path file;
    private final Consumer<String> follower;
    private final StringBuilder tail = new StringBuilder();
    private @Nullable Writer writer;
    private long total;

    RunLog(Path file, Consumer<String> follower) {
        this.file = file;
        this.follower = follower;
    }

    @Override
    public void accept(String text) {
        keep(text.substring(0, Math.clamp(MAX_CHARACTERS - total, 0, text.length())));
        total += text.length();
        tail.append(text).delete(0, Math.max(0, tail.length() - TAIL_CHARACTERS));
    }

    void say(String message) {
        accept("glovebox: " + message + "\n");
    }

    String tail() {
        return tail.toString().strip();
    }

    /** A full disk must not keep the run from being cleared away. */
    void close() {
        try {
            if (total > MAX_CHARACTERS) {
                keep("\nglovebox: a log keeps %d characters, and this one had %d. It ends:\n%s"
                        .formatted(MAX_CHARACTERS, total, tail));
            }
            if (writer != null) {
                writer.close();
            }
        } catch (IOException | UncheckedIOException e) {
            LoggerFactory.getLogger(RunLog.class).warn("cannot finish the log {}: {}", file, e.getMessage());
        }
    }

    private void keep(String text) {
        if (text.isEmpty()) {
            return;
        }
        try {
            if (writer == null) {
                writer = new OutputStreamWriter(Files.newOutputStream(file), UTF_8);
            }
            writer.append(text).flush();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        follower.accept(text);
    }
}
