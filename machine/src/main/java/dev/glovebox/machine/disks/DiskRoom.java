package dev.glovebox.machine.disks;

import dev.glovebox.machine.linux.Stage;
import java.io.IOException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** How much more the data directory can take, given the host's free space and the room that the pool holds. */
public final class DiskRoom implements AutoCloseable {
    /**
     * @param free for new work, which needs room both in the pool and beside it
     * @param forGuests what running guests can still write without an error
     * @param critical whether that is about to run out, whatever the reserve
     */
    public record Reading(long free, long forGuests, boolean critical) {}

    private final Path home;
    private final Path pool;
    private final Stage.Task<Long> unwrittenBytes;
    /** Null for disks that lie directly on the host's filesystem, where no room can be held. */
    private final @Nullable Balloon balloon;

    DiskRoom(Path home, Path pool, Stage.Task<Long> unwrittenBytes, @Nullable Balloon balloon) {
        this.home = home;
        this.pool = pool;
        this.unwrittenBytes = unwrittenBytes;
        this.balloon = balloon;
    }

    /**
     * Tops up the held room first.
     *
     * @param giveBack whether to return to the host what deleted disks have freed, which is slower
     */
    public Reading measure(boolean giveBack) throws IOException {
        long unwritten = unwrittenBytes.run();
        if (balloon == null) {
            long free = home.toFile().getUsableSpace() - unwritten;
            return new Reading(free, free, false);
        }
        synchronized (balloon) {
            balloon.adjust(unwritten, giveBack);
            long host = home.toFile().getUsableSpace();
            long held = balloon.held() - unwritten;
            return new Reading(
                    Math.min(host + Math.min(held, host), held + balloon.bytes()), held, held < balloon.target() / 4);
        }
    }

    /** The room that the pool's files take. */
    public long poolBytes() {
        return pool.toFile().getTotalSpace() - pool.toFile().getFreeSpace() - (balloon == null ? 0 : balloon.bytes());
    }

    public void giveAllBack() throws IOException {
        if (balloon != null) {
            balloon.giveAllBack();
        }
    }

    @Override
    public void close() {
        if (balloon != null) {
            balloon.close();
        }
    }
}
