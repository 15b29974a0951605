package dev.glovebox.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.machine.DataSize;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;

/** Reads small text files as editors save them. */
final class TextFiles {
    private static final int MAX_BYTES = 1024 * 1024;

    private TextFiles() {}

    static String read(Path file) throws IOException {
        if (Files.isDirectory(file)) {
            throw new IOException(file + " is a directory");
        }
        try (InputStream in = Files.newInputStream(file)) {
            byte[] bytes = in.readNBytes(MAX_BYTES + 1);
            if (bytes.length > MAX_BYTES) {
                throw new IOException(file + " is larger than " + new DataSize(MAX_BYTES));
            }
            return decode(bytes);
        }
    }

    /** Drops a byte-order mark, and ends every line with a line feed. */
    static String decode(byte[] bytes) {
        boolean wide = bytes.length >= 2
                && Set.of(0xfffe, 0xfeff).contains(ByteBuffer.wrap(bytes).getShort() & 0xffff);
        return new String(bytes, wide ? StandardCharsets.UTF_16 : UTF_8)
                .replace("\uFEFF", "")
                .replaceAll("\r\n?", "\n");
    }
}
