package dev.glovebox.machine.disks;

import dev.glovebox.machine.linux.Descriptor;
import dev.glovebox.machine.linux.ErrnoException;
import dev.glovebox.machine.linux.Extents;
import dev.glovebox.machine.linux.Host;
import dev.glovebox.machine.linux.LoopDevice;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * Holds real room ahead of the guests, so that a write which the pool accepts never meets a full disk beneath it.
 *
 * <p>The pool's filesystem lies in a sparse file, and takes itself for as large as the host's. The balloon is a file in
 * the pool that takes most of its free space. The pool file has holes beneath the balloon and nowhere else, so whatever
 * the pool still calls free, the host has set aside. Deflating the balloon takes more from the host, and inflating it
 * gives room back.
 *
 * <p>The balloon has no name, and so goes with this process. Guests that outlive their helper can then grow without it.
 */
final class Balloon implements AutoCloseable {
    private static final long MIN_TARGET_BYTES = 256L << 20;
    private static final long MAX_TARGET_BYTES = 2L << 30;
    /** Smaller changes are not worth their system calls. */
    private static final long STEP_BYTES = 16L << 20;

    private record Range(long offset, long bytes) {}

    private final Path pool;
    private final Path poolFile;
    private final long poolBytes;
    private final long target;
    private final Descriptor backing;
    private final Descriptor file;

    // Guarded by this. The balloon grows at its end and shrinks at its start, so guests get its oldest, largest
    // extents.
    private long start;
    private long end;
    private long heldBefore;

    /** @param unwritten what guests have written that has no place in the pool yet */
    Balloon(Path pool, Path poolFile, long unwritten) throws IOException {
        this.pool = pool;
        this.poolFile = poolFile;
        this.poolBytes = Files.size(poolFile);
        this.target = Math.clamp(poolBytes / 8, MIN_TARGET_BYTES, MAX_TARGET_BYTES);
        this.backing = Descriptor.open(poolFile, Descriptor.READ_WRITE);
        this.file = Descriptor.unnamed(pool);
        inflate(held() - unwritten - Math.clamp(hostFree() / 2, MIN_TARGET_BYTES / 4, target));
        adjust(unwritten, false);
    }

    /** How much it aims to hold beyond what has been written. */
    long target() {
        return target;
    }

    /** The room that the pool has for certain. */
    long held() {
        return pool.toFile().getUsableSpace();
    }

    /** How much more the pool could take from the host. */
    synchronized long bytes() {
        return end - start;
    }

    /**
     * Moves the held room towards the target. When the host is short, the pool takes no more than half of what is left,
     * since the database and the output need the rest.
     *
     * @param giveBack whether to return what deleted files have freed, which syncs the pool's log
     */
    synchronized void adjust(long unwritten, boolean giveBack) throws IOException {
        long held = held();
        long wanted = unwritten + Math.clamp((hostFree() + held - unwritten) / 2, 0, target);
        // What was held before stays, or whatever is filling the host's disk would get that too.
        long kept = Math.max(wanted, Math.min(heldBefore, unwritten + target));
        if (wanted - held >= STEP_BYTES) {
            deflate(Math.min(wanted - held, hostFree()));
        } else if (giveBack && held - kept >= STEP_BYTES) {
            inflate(held - kept);
        }
        heldBefore = Math.min(held(), kept);
        fillStrayHoles();
    }

    /** For a pool that no guest writes to any more. */
    synchronized void giveAllBack() throws IOException {
        inflate(held() - STEP_BYTES);
    }

    @Override
    public void close() {
        file.close();
        backing.close();
    }

    private void inflate(long wanted) throws IOException {
        long bytes = wholeBlocks(wanted);
        if (bytes <= 0) {
            return;
        }
        if (!tryAllocate(file, end, bytes)) {
            file.resize(end);
            return;
        }
        // Until the pool's log has this, a power loss could give these blocks back to the files that had them.
        file.sync();
        end += bytes;
        Extents.forEach(file, end - bytes, end, backing::punchHole);
    }

    private void deflate(long wanted) throws IOException {
        long bytes = 0;
        for (Range range : extents(start + Math.min(wholeBlocks(wanted), bytes()))) {
            if (!tryAllocate(backing, range.offset(), range.bytes())) {
                backing.punchHole(range.offset(), range.bytes());
                break;
            }
            bytes += range.bytes();
        }
        if (bytes > 0) {
            file.punchHole(start, bytes);
            start += bytes;
        }
    }

    /** A pool has holes outside the balloon when it is new, and after its guests have run with no helper. */
    private void fillStrayHoles() throws IOException {
        long missing = poolBytes - bytes() - Host.allocatedBytes(poolFile);
        if (missing <= 0 || missing > hostFree() / 2) {
            return;
        }
        List<Range> holes = extents(end);
        holes.add(new Range(poolBytes, 0));
        holes.sort(Comparator.comparingLong(Range::offset));
        long from = 0;
        for (Range hole : holes) {
            if (hole.offset() > from && !tryAllocate(backing, from, hole.offset() - from)) {
                return;
            }
            from = hole.offset() + hole.bytes();
        }
    }

    /** Where in the pool file the balloon lies, up to that position of its own. */
    private List<Range> extents(long to) throws IOException {
        List<Range> ranges = new ArrayList<>();
        Extents.forEach(file, start, to, (offset, bytes) -> ranges.add(new Range(offset, bytes)));
        return ranges;
    }

    private long hostFree() {
        return poolFile.toFile().getUsableSpace();
    }

    private static long wholeBlocks(long bytes) {
        return bytes - bytes % LoopDevice.BLOCK_BYTES;
    }

    /** Returns false if somebody else got the room first. */
    private static boolean tryAllocate(Descriptor target, long position, long bytes) throws ErrnoException {
        try {
            target.allocate(position, bytes);
            return true;
        } catch (ErrnoException e) {
            if (e.errno() != ErrnoException.ENOSPC) {
                throw e;
            }
            return false;
        }
    }
}
