package dev.glovebox.machine.linux;

import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.time.Duration;

/** A pipe whose content is copied to a stream of this process, so that the writer never holds the stream's own file. */
public final class Relay implements AutoCloseable {
    private final Descriptor input;
    private final Thread copier;

    public static Relay toStandardOutput() throws IOException {
        return new Relay(System.out);
    }

    public static Relay toStandardError() throws IOException {
        return new Relay(System.err);
    }

    private Relay(PrintStream target) throws IOException {
        InputStream pipe;
        try (Descriptor.Pipe ends = Descriptor.pipe()) {
            pipe = new FileInputStream(ends.output().path().toFile());
            input = new Descriptor(ends.input().release());
        }
        copier = Thread.ofPlatform().name("relay").daemon().start(() -> {
            byte[] buffer = new byte[8192];
            try (pipe) {
                for (int length; (length = pipe.read(buffer)) >= 0; ) {
                    target.write(buffer, 0, length);
                    target.flush();
                }
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        });
    }

    public Descriptor input() {
        return input;
    }

    /** Call it when the writer has ended; it waits for the last of what that wrote. */
    @Override
    public void close() {
        input.close();
        try {
            copier.join(Duration.ofSeconds(5));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
