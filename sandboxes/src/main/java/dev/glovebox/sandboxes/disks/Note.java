package dev.glovebox.sandboxes.disks;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.glovebox.store.SavedDiskTable.Head;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What this node's copy of a disk is. Each text is empty if there is none.
 *
 * @param saved false while the copy may have what the bucket lacks
 * @param version which it is; until it is saved, that of the last attempt, whose commit may have gone unanswered
 * @param writer as the database knows the one who writes it
 */
record Note(boolean saved, String version, String writer) {
    /** Of no version, and of no value. */
    static final Note STALE = savedAs("");

    private static final Pattern TEXT = Pattern.compile("v1 (saved|unsaved) ([0-9a-f]*) ([0-9a-f]*)\n");

    static Note savedAs(String version) {
        return new Note(true, version, "");
    }

    boolean isVersion(Head head) {
        return head.isSaved() && version.equals(head.version());
    }

    /** Whether the copy is the saved version, or could still become that. */
    boolean isOfUse(@Nullable Head head) {
        return head != null && (isVersion(head) || (!saved && writer.equals(head.writer())));
    }

    /** Only that of a saved copy can have been torn. */
    static Note read(Path file) throws IOException {
        Matcher parts = TEXT.matcher(Files.readString(file, ISO_8859_1));
        return parts.matches() ? new Note(parts.group(1).equals("saved"), parts.group(2), parts.group(3)) : STALE;
    }

    /** That of an unsaved copy survives a power loss. Losing another costs at most a download. */
    void write(Path file) throws IOException {
        Path draft = file.resolveSibling(file.getFileName() + ".draft");
        Files.writeString(draft, "v1 %s %s %s\n".formatted(saved ? "saved" : "unsaved", version, writer));
        force(draft);
        Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
        force(file.resolveSibling("."));
    }

    private void force(Path path) throws IOException {
        if (!saved) {
            try (FileChannel channel = FileChannel.open(path)) {
                channel.force(true);
            }
        }
    }
}
