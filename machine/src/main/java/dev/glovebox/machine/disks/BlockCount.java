package dev.glovebox.machine.disks;

import dev.glovebox.machine.linux.Descriptor;
import dev.glovebox.machine.linux.Extents;
import dev.glovebox.machine.linux.LoopDevice;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;

/** Adds up the room that some files of one filesystem take, counting a block that they share once. */
public final class BlockCount {
    /** This bounds its memory to 32 MiB. On a filesystem of over 1 TiB, a bit stands for several blocks. */
    private static final long MAX_BITS = 1L << 28;

    private static final int BITS_PER_PAGE = 1 << 15;

    private final long bytesPerBit;
    private final Map<Long, BitSet> pages = new HashMap<>();

    public BlockCount(long filesystemBytes) {
        this.bytesPerBit =
                LoopDevice.BLOCK_BYTES * Math.ceilDiv(filesystemBytes + 1, MAX_BITS * LoopDevice.BLOCK_BYTES);
    }

    /** A file that does not exist adds nothing. */
    public void add(Path path) throws IOException {
        try (Descriptor file = Descriptor.open(path, Descriptor.READ)) {
            Extents.forEach(file, 0, Long.MAX_VALUE, this::add);
        } catch (IOException e) {
            if (Files.exists(path)) {
                throw e;
            }
        }
    }

    void add(long offset, long bytes) {
        long end = Math.ceilDiv(offset + bytes, bytesPerBit);
        for (long bit = offset / bytesPerBit; bit < end; ) {
            int first = (int) (bit % BITS_PER_PAGE);
            int count = (int) Math.min(end - bit, BITS_PER_PAGE - first);
            pages.computeIfAbsent(bit / BITS_PER_PAGE, _ -> new BitSet(BITS_PER_PAGE))
                    .set(first, first + count);
            bit += count;
        }
    }

    public long bytes() {
        return pages.values().stream().mapToLong(BitSet::cardinality).sum() * bytesPerBit;
    }
}
