package dev.glovebox.machine.disks;

import dev.glovebox.machine.linux.Program;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/**
 * Gives a journal to disks of less than 8 MiB, which mke2fs makes without one, so that a crash cannot damage them. The
 * journal comes on top of the disk's size, and leaves it as much room for files as it had.
 */
final class SmallDisks {
    private static final long SMALL_BYTES = 8L << 20;
    /** The least that ext4 allows. */
    private static final int JOURNAL_MEGABYTES = 4;
    /** For the journal's own list of blocks, which is long where the free ones are scattered. */
    private static final long SPARE_BYTES = 32L << 10;

    private static final int FEATURES_OFFSET = 1024 + 0x5c;
    private static final int HAS_JOURNAL = 4;

    private SmallDisks() {}

    static boolean lacksJournal(Path disk) throws IOException {
        if (Files.size(disk) >= SMALL_BYTES) {
            return false;
        }
        try (RandomAccessFile file = new RandomAccessFile(disk.toFile(), "r")) {
            file.seek(FEATURES_OFFSET);
            return (file.read() & HAS_JOURNAL) == 0;
        }
    }

    /** @param draft a copy that nothing uses, and that no guest's kernel has written */
    static void addJournal(Path draft) throws IOException {
        long journalBytes = (long) JOURNAL_MEGABYTES << 20;
        long wanted = Files.size(draft) + journalBytes + SPARE_BYTES;
        // 1 means that it has mended what an earlier crash left.
        Program.of("e2fsck", "-f", "-y", draft).runFor(Duration.ofMinutes(1), 1);
        // tune2fs gives a journal at most half of the free blocks.
        resize(draft, wanted + 2 * journalBytes);
        Program.of("tune2fs", "-J", "size=" + JOURNAL_MEGABYTES, draft).run();
        resize(draft, wanted);
    }

    private static void resize(Path draft, long bytes) throws IOException {
        Program.of("resize2fs", "-f", draft, bytes / 1024 + "K").run();
    }
}
