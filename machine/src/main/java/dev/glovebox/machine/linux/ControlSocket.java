package dev.glovebox.machine.linux;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** A connection to a Unix socket on which a jailed runtime listens. All of it has one deadline, and a limit in bytes. */
public final class ControlSocket implements AutoCloseable {
    private static final Duration TIME_TO_LISTEN = Duration.ofSeconds(30);
    private static final int MAX_BYTES = 1 << 20;

    private final SocketChannel channel;
    private final Selector selector = Selector.open();
    private final ByteBuffer received = ByteBuffer.allocate(4096).flip();
    private final long deadline;
    private int total;

    /** Waits for a runtime that has just started. */
    public ControlSocket(HostProcess runtime, String path, Duration patience) throws IOException {
        this.deadline = System.nanoTime() + patience.toNanos();
        AtomicReference<@Nullable SocketChannel> connected = new AtomicReference<>();
        try {
            Host.await(TIME_TO_LISTEN, () -> {
                connected.set(tryConnect(runtime, path));
                return connected.get() != null || runtime.awaitExit(Duration.ZERO);
            });
            this.channel = Optional.ofNullable(connected.get())
                    .orElseThrow(() -> new IOException("the runtime does not answer"));
        } catch (IOException e) {
            selector.close();
            throw e;
        }
    }

    public void send(byte[] bytes) throws IOException {
        for (ByteBuffer rest = ByteBuffer.wrap(bytes); rest.hasRemaining(); ) {
            if (channel.write(rest) == 0) {
                await(SelectionKey.OP_WRITE);
            }
        }
    }

    /** Without its ending. */
    public String readLine() throws IOException {
        ByteArrayOutputStream line = new ByteArrayOutputStream();
        for (byte next; (next = read()) != '\n'; ) {
            line.write(next);
        }
        return line.toString(UTF_8).stripTrailing();
    }

    public byte[] read(int count) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        while (bytes.size() < count) {
            bytes.write(read());
        }
        return bytes.toByteArray();
    }

    @Override
    public void close() throws IOException {
        try (selector) {
            channel.close();
        }
    }

    private static @Nullable SocketChannel tryConnect(HostProcess runtime, String path) throws IOException {
        SocketChannel attempt = SocketChannel.open(StandardProtocolFamily.UNIX);
        try (Descriptor socket = JailedFiles.find(runtime, path)) {
            attempt.configureBlocking(false);
            if (attempt.connect(UnixDomainSocketAddress.of(socket.path()))) {
                return attempt;
            }
        } catch (IOException _) {
            // It does not listen yet.
        }
        attempt.close();
        return null;
    }

    private byte read() throws IOException {
        while (!received.hasRemaining()) {
            await(SelectionKey.OP_READ);
            int count = channel.read(received.clear());
            received.flip();
            total += count;
            if (count < 0 || total > MAX_BYTES) {
                throw new IOException(count < 0 ? "the runtime hung up" : "the runtime says too much");
            }
        }
        return received.get();
    }

    private void await(int operation) throws IOException {
        long millis = TimeUnit.NANOSECONDS.toMillis(deadline - System.nanoTime());
        if (millis <= 0) {
            throw new IOException("the runtime did not answer in time");
        }
        channel.register(selector, operation);
        selector.select(_ -> {}, millis);
    }
}
