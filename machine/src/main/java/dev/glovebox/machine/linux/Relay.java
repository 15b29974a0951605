package dev.glovebox.machine.linux;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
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
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment ends = arena.allocate(JAVA_INT, 2);
            Libc.call("make a pipe", "pipe2", ends, Descriptor.CLOSE_ON_EXEC);
            input = new Descriptor(ends.getAtIndex(JAVA_INT, 1));
            try (Descriptor output = new Descriptor(ends.getAtIndex(JAVA_INT, 0))) {
                pipe = new FileInputStream(output.path().toFile());
            }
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
