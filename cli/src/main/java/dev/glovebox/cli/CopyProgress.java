package dev.glovebox.cli;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glovebox.machine.DataSize;
import java.time.Duration;

/** Counts what has been copied. It shows that on a terminal as it goes, and elsewhere now and then. */
final class CopyProgress {
    private final boolean inPlace = Glovebox.isOnTerminal();
    private final Duration period = inPlace ? Duration.ofMillis(200) : Duration.ofSeconds(5);
    private long shownAt = System.nanoTime();
    private boolean shown = true;
    private long files;
    private long bytes;

    /** One that shows nothing. */
    static CopyProgress silent() {
        CopyProgress progress = new CopyProgress();
        progress.shown = false;
        return progress;
    }

    void file() {
        files++;
        add(0);
    }

    void add(long count) {
        bytes += count;
        if (shown && System.nanoTime() - shownAt > period.toNanos()) {
            shownAt = System.nanoTime();
            System.err.print(inPlace ? "\rglovebox: " + this + "\033[K" : "glovebox: " + this + " so far\n");
        }
    }

    JsonNode finish() {
        System.err.print(inPlace ? "\r\033[K" : "");
        return Api.object().put("files", files).put("bytes", bytes);
    }

    @Override
    public String toString() {
        return files + (files == 1 ? " file, " : " files, ") + new DataSize(bytes);
    }
}
