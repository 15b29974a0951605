package dev.glovebox.sandboxes;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.machine.DataSize;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Optional;
import java.util.zip.GZIPInputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;
import org.jspecify.annotations.Nullable;

/**
 * Reads a caller's tar archive within bounds. Whatever is wrong with the archive comes out as an {@link ApiException},
 * so that it is never taken for a failure of the guest.
 */
final class Upload implements AutoCloseable {
    private static final int MAX_ENTRIES = 1_000_000;
    /** The tar library holds an entry's long names and extended headers in memory, and follows chains by recursion. */
    private static final int MAX_HEADER_BYTES = 64 * 1024;

    private static final int MAX_TRAILER_BYTES = 1024 * 1024;
    private static final int BUFFER_BYTES = 64 * 1024;
    private static final int GZIP_MAGIC = 0x1f8b;

    private interface Read<T> {
        T run() throws IOException;
    }

    private final Metered metered;
    private final TarArchiveInputStream tar;
    private final DataSize maxContent;
    private long contentBytes;
    private int entries;

    Upload(InputStream body, DataSize maxContent) {
        this.maxContent = maxContent;
        this.metered = new Metered(reading(() -> {
            InputStream buffered = new BufferedInputStream(body, BUFFER_BYTES) {
                // The body is its caller's, who may have to read it to the end.
                @Override
                public void close() {}
            };
            buffered.mark(2);
            int magic = new DataInputStream(buffered).readUnsignedShort();
            buffered.reset();
            return magic == GZIP_MAGIC ? new GZIPInputStream(buffered, BUFFER_BYTES) : buffered;
        }));
        this.tar = new TarArchiveInputStream(metered, UTF_8.name());
    }

    /** A file, directory or link; null at the end, when the archive's checksum has been verified. */
    @Nullable
    TarArchiveEntry next() {
        metered.allowance = MAX_HEADER_BYTES;
        TarArchiveEntry entry =
                reading(() -> Optional.ofNullable(tar.getNextEntry())).orElse(null);
        if (entry == null) {
            // The library takes input that stops in the middle of a header for a proper end.
            if (metered.total % TarConstants.DEFAULT_RCDSIZE != 0) {
                throw ApiException.badRequest("the body is not a whole tar archive");
            }
            metered.allowance = MAX_TRAILER_BYTES;
            var _ = reading(() -> metered.transferTo(OutputStream.nullOutputStream()));
            return null;
        }
        if (!entry.isCheckSumOK()) {
            throw ApiException.badRequest("the body is not a tar archive: a header's checksum is wrong");
        }
        // Global headers add up from one entry to the next.
        if (entry.getExtraPaxHeaders().entrySet().stream()
                        .mapToLong(header ->
                                header.getKey().length() + header.getValue().length())
                        .sum()
                > MAX_HEADER_BYTES) {
            throw headersTooLarge();
        }
        if (entry.isSparse() || !isSupported(entry.getLinkFlag())) {
            throw new ApiException(
                    ErrorCode.UNSUPPORTED, "'" + entry.getName() + "' is not a regular file, directory or link");
        }
        if (++entries > MAX_ENTRIES || entry.getSize() > maxContent.bytes() - contentBytes) {
            throw new ApiException(
                    ErrorCode.TOO_LARGE,
                    "an archive may hold at most %d entries, and no more than the sandbox's disk limit of %s"
                            .formatted(MAX_ENTRIES, maxContent));
        }
        contentBytes += entry.getSize();
        metered.allowance = entry.getSize();
        return entry;
    }

    /** The current entry's. */
    InputStream content() {
        return new FilterInputStream(tar) {
            @Override
            public int read(byte[] into, int offset, int length) {
                return reading(() -> tar.read(into, offset, length));
            }
        };
    }

    @Override
    public void close() throws IOException {
        tar.close();
    }

    private static ApiException headersTooLarge() {
        return new ApiException(
                ErrorCode.TOO_LARGE,
                "an entry's headers may have at most %d bytes, and the archive's padding %d"
                        .formatted(MAX_HEADER_BYTES, MAX_TRAILER_BYTES));
    }

    private static boolean isSupported(byte type) {
        return switch (type) {
            case TarConstants.LF_OLDNORM,
                    TarConstants.LF_NORMAL,
                    TarConstants.LF_LINK,
                    TarConstants.LF_SYMLINK,
                    TarConstants.LF_DIR -> true;
            default -> false;
        };
    }

    private static <T> T reading(Read<T> read) {
        try {
            return read.run();
        } catch (ApiException e) {
            throw e;
        } catch (IOException | RuntimeException e) {
            String reason = e instanceof EOFException ? "it ends too early" : e.getMessage();
            throw new ApiException(ErrorCode.BAD_REQUEST, "the body is not a whole tar archive: " + reason, e);
        }
    }

    private static final class Metered extends InputStream {
        private final InputStream in;
        private long allowance;
        private long total;

        Metered(InputStream in) {
            this.in = in;
        }

        @Override
        public int read() throws IOException {
            byte[] one = new byte[1];
            return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
        }

        @Override
        public int read(byte[] into, int offset, int length) throws IOException {
            int count = in.read(into, offset, length);
            total += Math.max(count, 0);
            allowance -= Math.max(count, 0);
            if (allowance < 0) {
                throw headersTooLarge();
            }
            return count;
        }

        @Override
        public void close() throws IOException {
            in.close();
        }
    }
}
