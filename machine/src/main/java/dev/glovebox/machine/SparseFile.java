package dev.glovebox.machine;

import dev.glovebox.machine.linux.Descriptor;
import java.io.IOException;
import java.util.Arrays;
import java.util.BitSet;

/**
 * A file of whole blocks, seen as chunks of 1 MiB. A chunk is a bitmap of its blocks that are not all zeros, and then those
 * blocks, so it is the same wherever the file has holes. Calls may overlap.
 *
 * <p>The file is root's, so the server could not open it again by any name.
 */
public final class SparseFile implements AutoCloseable {
    public static final int BLOCK_BYTES = 4096;
    private static final int BLOCKS = 256;
    private static final int BITMAP_BYTES = BLOCKS / Byte.SIZE;
    private static final int SPAN = BLOCKS * BLOCK_BYTES;
    public static final int MAX_CHUNK_BYTES = BITMAP_BYTES + SPAN;

    private static final int STEP_BYTES = 16 * BLOCK_BYTES;
    private static final byte[] ZEROS = new byte[BLOCK_BYTES];

    private final Descriptor file;

    public SparseFile(Descriptor file) {
        this.file = file;
    }

    /** The first chunk from this one on that is not all holes, or -1. */
    public long next(long index) throws IOException {
        long position = file.nextData(index * SPAN);
        return position < 0 ? -1 : position / SPAN;
    }

    /** Empty if it is all zeros. */
    public byte[] read(long index) throws IOException {
        long start = index * SPAN;
        byte[] chunk = new byte[BITMAP_BYTES];
        byte[] step = new byte[STEP_BYTES];
        BitSet present = new BitSet(BLOCKS);
        int length = BITMAP_BYTES;
        for (long at = file.nextData(start); at >= 0 && at < start + SPAN; ) {
            at -= at % BLOCK_BYTES;
            int count = file.read(at, step, (int) Math.min(STEP_BYTES, start + SPAN - at));
            if (count == 0 || count % BLOCK_BYTES != 0) {
                throw new IOException("the file ends within a block");
            }
            if (length + count > chunk.length) {
                chunk = Arrays.copyOf(chunk, length == BITMAP_BYTES ? length + count : MAX_CHUNK_BYTES);
            }
            for (int from = 0; from < count; from += BLOCK_BYTES) {
                if (!Arrays.equals(step, from, from + BLOCK_BYTES, ZEROS, 0, BLOCK_BYTES)) {
                    present.set((int) (at + from - start) / BLOCK_BYTES);
                    System.arraycopy(step, from, chunk, length, BLOCK_BYTES);
                    length += BLOCK_BYTES;
                }
            }
            at = file.nextData(at + count);
        }
        byte[] bitmap = present.toByteArray();
        System.arraycopy(bitmap, 0, chunk, 0, bitmap.length);
        return length == chunk.length && !present.isEmpty()
                ? chunk
                : Arrays.copyOf(chunk, present.isEmpty() ? 0 : length);
    }

    /** Leaves the chunk's other blocks as they are. */
    public void write(long index, byte[] chunk) throws IOException {
        BitSet present = BitSet.valueOf(Arrays.copyOf(chunk, BITMAP_BYTES));
        if (chunk.length != BITMAP_BYTES + present.cardinality() * BLOCK_BYTES) {
            throw new IOException("that is not a chunk");
        }
        int from = BITMAP_BYTES;
        for (int first = present.nextSetBit(0); first >= 0; ) {
            int end = present.nextClearBit(first);
            int count = (end - first) * BLOCK_BYTES;
            file.write(index * SPAN + (long) first * BLOCK_BYTES, chunk, from, count);
            from += count;
            first = present.nextSetBit(end);
        }
    }

    @Override
    public void close() {
        file.close();
    }
}
