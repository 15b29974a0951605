package dev.glovebox.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;

/** A tar archive of one file, whose name and size go in a PAX header and so have no limit. */
final class TarFile {
    private static final int BLOCK_BYTES = 512;

    private TarFile() {}

    static InputStream of(String name, long size, InputStream content) {
        byte[] attributes = (record("path", name) + record("size", Long.toString(size))).getBytes(UTF_8);
        return new SequenceInputStream(Collections.enumeration(List.of(
                header('x', attributes.length),
                new ByteArrayInputStream(attributes),
                padding(attributes.length, 0),
                header('0', 0),
                content,
                padding(size, 2))));
    }

    /** It starts with its own length. */
    private static String record(String key, String value) {
        String rest = " " + key + "=" + value + "\n";
        int bytes = rest.getBytes(UTF_8).length;
        int digits = Integer.toString(bytes).length();
        return (bytes + Integer.toString(bytes + digits).length()) + rest;
    }

    private static InputStream header(char type, int size) {
        ByteBuffer block = ByteBuffer.allocate(BLOCK_BYTES).put((byte) 'f');
        block.put(
                        100,
                        String.format("0000644\0%07o\0%<07o\0%011o\0%011o\0        %c", 0, size, 0, type)
                                .getBytes(UTF_8))
                .put(257, "ustar\00000".getBytes(UTF_8));
        int sum = IntStream.range(0, BLOCK_BYTES).map(block::get).sum();
        return new ByteArrayInputStream(
                block.put(148, String.format("%06o\0", sum).getBytes(UTF_8)).array());
    }

    private static InputStream padding(long size, int moreBlocks) {
        return new ByteArrayInputStream(new byte[Math.floorMod(-size, BLOCK_BYTES) + moreBlocks * BLOCK_BYTES]);
    }
}
