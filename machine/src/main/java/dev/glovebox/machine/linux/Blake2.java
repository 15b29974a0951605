package dev.glovebox.machine.linux;

import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;

/** BLAKE2b-512 by coreutils. The helper runs without the optimising compiler, where Java's digests are seven times slower. */
public final class Blake2 implements AutoCloseable {
    private final Program.Running program;
    private final OutputStream input;

    public Blake2() throws IOException {
        try (Descriptor.Pipe pipe = Descriptor.pipe()) {
            input = new FileOutputStream(pipe.input().path().toFile());
            try {
                program = Program.of("b2sum", "/proc/self/fd/3")
                        .descriptor(3, pipe.output())
                        .begin("");
            } catch (IOException e) {
                input.close();
                throw e;
            }
        }
    }

    public void update(byte[] bytes) throws IOException {
        input.write(bytes);
    }

    /** In hexadecimal. */
    public String finish() throws IOException {
        input.close();
        String printed = program.printed();
        if (!printed.matches("[0-9a-f]{128} .*")) {
            throw new IOException("b2sum gave no digest: " + printed);
        }
        return printed.substring(0, printed.indexOf(' '));
    }

    @Override
    public void close() throws IOException {
        try (program) {
            input.close();
        }
    }
}
