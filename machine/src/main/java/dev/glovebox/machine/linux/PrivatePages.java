package dev.glovebox.machine.linux;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.BitSet;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds the pages that a process has changed in a file that it mapped privately. */
public final class PrivatePages {
    private static final int PAGE_BYTES = 4096;
    private static final int BATCH_PAGES = 512;
    private static final long PRESENT = 1L << 63;
    private static final long SWAPPED = 1L << 62;
    private static final long OF_THE_FILE = 1L << 61;
    private static final Pattern MAPPING =
            Pattern.compile("(\\p{XDigit}+)-(\\p{XDigit}+) rw-p (\\p{XDigit}+) \\S+ (\\d+) +/.*");

    private record Mapping(long address, long bytes, long offset) {}

    private PrivatePages() {}

    /** Makes a copy of the file into what the process sees. The process must not write meanwhile. */
    public static void overlay(HostProcess process, Path mapped, Path copy) throws IOException {
        Path facts = Path.of("/proc/" + process.pid());
        try (FileChannel pages = FileChannel.open(facts.resolve("pagemap"));
                FileChannel memory = FileChannel.open(facts.resolve("mem"));
                FileChannel out = FileChannel.open(copy, StandardOpenOption.WRITE);
                Arena arena = Arena.ofConfined()) {
            List<Mapping> mappings = mappings(facts, mapped);
            if (process.awaitExit(Duration.ZERO)) {
                throw new IOException("the runtime has ended");
            }
            ByteBuffer entries = ByteBuffer.allocate(BATCH_PAGES * Long.BYTES).order(ByteOrder.nativeOrder());
            ByteBuffer content = arena.allocate(BATCH_PAGES * (long) PAGE_BYTES).asByteBuffer();
            for (Mapping mapping : mappings) {
                for (long done = 0; done < mapping.bytes(); done += content.capacity()) {
                    int count = (int) Math.min(BATCH_PAGES, (mapping.bytes() - done) / PAGE_BYTES);
                    fill(
                            pages,
                            entries.clear().limit(count * Long.BYTES),
                            (mapping.address() + done) / PAGE_BYTES * Long.BYTES);
                    BitSet changed = changed(entries);
                    for (int first = changed.nextSetBit(0), end; first >= 0; first = changed.nextSetBit(end)) {
                        end = changed.nextClearBit(first);
                        long within = done + (long) first * PAGE_BYTES;
                        fill(memory, content.clear().limit((end - first) * PAGE_BYTES), mapping.address() + within);
                        while (content.hasRemaining()) {
                            out.write(content, mapping.offset() + within + content.position());
                        }
                    }
                }
            }
        }
    }

    private static List<Mapping> mappings(Path facts, Path file) throws IOException {
        String inode = Files.getAttribute(file, "unix:ino").toString();
        List<Mapping> found;
        try (Stream<String> lines = Files.lines(facts.resolve("maps"), ISO_8859_1)) {
            found = lines.filter(line -> line.endsWith("/memory"))
                    .flatMap(line -> MAPPING.matcher(line).results())
                    .filter(match -> match.group(4).equals(inode))
                    .map(match -> new Mapping(hex(match, 1), hex(match, 2) - hex(match, 1), hex(match, 3)))
                    .toList();
        }
        long next = 0;
        for (Mapping mapping : found) {
            next = mapping.offset() == next ? next + mapping.bytes() : -1;
        }
        if (next != Files.size(file)) {
            throw new IOException("the runtime has not mapped the guest's memory as expected");
        }
        return found;
    }

    private static long hex(MatchResult match, int group) {
        return Long.parseUnsignedLong(match.group(group), 16);
    }

    private static BitSet changed(ByteBuffer entries) {
        BitSet changed = new BitSet();
        for (int page = 0; entries.hasRemaining(); page++) {
            long entry = entries.getLong();
            changed.set(page, (entry & (PRESENT | SWAPPED)) != 0 && (entry & OF_THE_FILE) == 0);
        }
        return changed;
    }

    private static void fill(FileChannel file, ByteBuffer buffer, long position) throws IOException {
        while (buffer.hasRemaining()) {
            if (file.read(buffer, position + buffer.position()) <= 0) {
                throw new IOException("the runtime's memory has gone");
            }
        }
        buffer.flip();
    }
}
