package dev.glovebox.machine.linux;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** Where a file's blocks lie on its filesystem's device. */
public final class Extents {
    private static final long FS_IOC_FIEMAP = 0xC020660BL;
    private static final int HEADER_BYTES = 32;
    private static final int EXTENT_BYTES = 56;
    private static final int BATCH = 512;
    private static final int NOT_PLACED_YET = 2;

    public interface Visitor {
        void visit(long deviceOffset, long bytes) throws IOException;
    }

    private Extents() {}

    /** Visits what lies between the two positions of the file, in order, but for data that still waits in the cache. */
    public static void forEach(Descriptor file, long from, long to, Visitor visitor) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            // A struct fiemap, followed by room for as many struct fiemap_extent as it asks for.
            MemorySegment map = arena.allocate(HEADER_BYTES + (long) BATCH * EXTENT_BYTES, 8);
            map.set(JAVA_INT, 24, BATCH);
            for (int found = BATCH; found == BATCH && from < to; ) {
                map.set(JAVA_LONG, 0, from);
                map.set(JAVA_LONG, 8, to - from);
                Libc.call("list a file's extents", "ioctl", file, FS_IOC_FIEMAP, map);
                found = map.get(JAVA_INT, 20);
                for (long at = HEADER_BYTES; at < HEADER_BYTES + (long) found * EXTENT_BYTES; at += EXTENT_BYTES) {
                    long position = map.get(JAVA_LONG, at);
                    long start = Math.max(from, position);
                    from = Math.min(to, position + map.get(JAVA_LONG, at + 16));
                    if ((map.get(JAVA_INT, at + 40) & NOT_PLACED_YET) == 0 && from > start) {
                        visitor.visit(map.get(JAVA_LONG, at + 8) + start - position, from - start);
                    }
                }
            }
        }
    }
}
