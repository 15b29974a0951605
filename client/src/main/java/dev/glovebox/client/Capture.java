package dev.glovebox.client;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;

/** Holds a command's output, up to a limit. */
final class Capture extends OutputStream {
    private static final int MAX_BYTES = 16 * 1024 * 1024;

    static final class Full extends IOException {
        Full() {
            super("the command printed more than 16 MiB, and was killed; stream its output instead");
        }
    }

    final ByteArrayOutputStream bytes = new ByteArrayOutputStream();

    @Override
    public void write(int next) throws IOException {
        write(new byte[] {(byte) next}, 0, 1);
    }

    @Override
    public void write(byte[] more, int offset, int length) throws IOException {
        if (bytes.size() + length > MAX_BYTES) {
            throw new Full();
        }
        bytes.write(more, offset, length);
    }
}
