package dev.glovebox.workers;

import dev.glovebox.sandboxes.CommandRequest;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Takes the launcher's lines out of what a run prints, and passes the rest on without its NULs. Such a line is a NUL, a
 * tag that only the launcher was told, and a short outcome. Its line on stderr is empty, and says that the log is whole.
 */
final class TaggedOutput implements Programs.Listener {
    /** What a pipe takes in one piece, so that no other process can write into the middle of it. */
    private static final int MAX_LINE_CHARACTERS = 4096;

    private final String start;
    private final Consumer<String> log;
    private final String[] held = {"", ""};
    private final @Nullable String[] lines = new String[2];

    TaggedOutput(String tag, Consumer<String> log) {
        this.start = CommandRequest.LOADED + tag;
        this.log = log;
    }

    @Override
    public void accept(boolean stderr, String text) {
        int stream = stderr ? 1 : 0;
        String all = held[stream] + text;
        StringBuilder printed = new StringBuilder();
        int at = 0;
        while (at < all.length()) {
            char next = all.charAt(at);
            if (next != 0 || !all.regionMatches(at, start, 0, Math.min(start.length(), all.length() - at))) {
                printed.append(all, at, next == 0 ? at : at + 1);
                at++;
                continue;
            }
            int end = all.indexOf('\n', at);
            if (end < 0 && all.length() - at < MAX_LINE_CHARACTERS) {
                break;
            }
            lines[stream] = end < 0 ? null : all.substring(at + start.length(), end);
            at = Math.max(at, end) + 1;
        }
        held[stream] = all.substring(at);
        log.accept(printed.toString());
    }

    @Override
    public boolean hasEnough() {
        return outcome().isPresent();
    }

    /** As its file would have it. */
    Optional<String> outcome() {
        return Optional.ofNullable(lines[0]).filter(_ -> lines[1] != null).map(line -> line.replace('\t', '\n'));
    }
}
