package dev.glovebox.sandboxes.disks;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.zip.DataFormatException;
import java.util.zip.Deflater;
import java.util.zip.Inflater;

/** A byte for the method, four for the length, and then the content, raw or deflated. */
final class Compression {
    static final int HEADER_BYTES = 5;

    private static final byte RAW = 0;
    private static final byte DEFLATED = 1;
    private static final int SAMPLES = 8;
    private static final int SAMPLE_BYTES = 4096;

    private Compression() {}

    static ByteBuffer compress(byte[] content) {
        ByteBuffer packed = ByteBuffer.allocate(HEADER_BYTES + content.length);
        if (isPromising(content) && deflate(content, packed.put(DEFLATED).putInt(content.length))) {
            return packed.flip();
        }
        return packed.clear().put(RAW).putInt(content.length).put(content).flip();
    }

    static byte[] expand(byte[] packed, int maxBytes) throws IOException {
        ByteBuffer in = ByteBuffer.wrap(packed);
        int length = packed.length < HEADER_BYTES ? -1 : in.getInt(1);
        if (length >= 0 && length <= maxBytes) {
            byte[] content = new byte[length];
            in.position(HEADER_BYTES);
            if (packed[0] == RAW && in.remaining() == length) {
                in.get(content);
                return content;
            }
            if (packed[0] == DEFLATED && inflate(in, content)) {
                return content;
            }
        }
        throw new IOException("it cannot be decompressed");
    }

    /** Deflating is slowest where it gains nothing. */
    private static boolean isPromising(byte[] content) {
        byte[] sample = new byte[SAMPLES * SAMPLE_BYTES];
        if (content.length < 4 * sample.length) {
            return true;
        }
        for (int i = 0; i < SAMPLES; i++) {
            System.arraycopy(content, i * (content.length / SAMPLES), sample, i * SAMPLE_BYTES, SAMPLE_BYTES);
        }
        return deflate(sample, ByteBuffer.allocate(sample.length * 19 / 20));
    }

    /** Returns whether it fitted. */
    private static boolean deflate(byte[] content, ByteBuffer into) {
        try (Deflater deflater = new Deflater(Deflater.BEST_SPEED, true)) {
            deflater.setInput(content);
            deflater.finish();
            while (!deflater.finished() && into.hasRemaining()) {
                deflater.deflate(into);
            }
            return deflater.finished();
        }
    }

    private static boolean inflate(ByteBuffer in, byte[] content) {
        try (Inflater inflater = new Inflater(true)) {
            inflater.setInput(in);
            return inflater.inflate(content) == content.length && inflater.finished();
        } catch (DataFormatException _) {
            return false;
        }
    }
}
