package dev.glovebox.sandboxes.agent;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.ProtocolException;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.Arrays;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One connection to an agent, for one operation. */
public final class Link implements AutoCloseable {
    private final SocketChannel channel;
    private final InputStream in;
    private final Consumer<Link> onClose;
    private volatile Runnable leaving = () -> {};
    private volatile CallQueue.@Nullable Turn turn;

    Link(SocketChannel channel, Consumer<Link> onClose) throws IOException {
        this.channel = channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
        this.in = new BufferedInputStream(channel.socket().getInputStream());
        this.onClose = onClose;
    }

    /** How long a read may wait; zero for no limit. */
    public void setPatience(Duration patience) throws IOException {
        channel.socket().setSoTimeout((int) patience.toMillis());
    }

    public void send(ByteBuffer... buffers) throws IOException {
        while (Arrays.stream(buffers).anyMatch(ByteBuffer::hasRemaining)) {
            channel.write(buffers);
        }
    }

    /** The turn lasts until the agent's first answer. */
    void hasTurn(CallQueue.Turn granted) {
        turn = granted;
    }

    void passedGate(Runnable leave) {
        leaving = leave;
    }

    /** From now on it is no reason to keep the guest awake. */
    void leaveGate() {
        leaving.run();
    }

    void expectOk() throws IOException {
        receive().expect(Frame.OK, 0);
    }

    void endOutput() throws IOException {
        channel.shutdownOutput();
    }

    void expectEnd() throws IOException {
        if (in.read() >= 0) {
            throw new ProtocolException("the agent answered a request that was not made");
        }
    }

    public Frame receive() throws IOException {
        CallQueue.Turn current = turn;
        if (current == null) {
            return Frame.read(in);
        }
        try {
            Frame first = Frame.read(in);
            current.answered();
            return first;
        } catch (IOException e) {
            current.failed(e);
            throw e;
        } finally {
            turn = null;
        }
    }

    /** For a link that carries plain bytes. */
    public int read(byte[] into) throws IOException {
        return in.read(into);
    }

    public boolean hasMore() throws IOException {
        return in.available() > 0;
    }

    /** Lets the agent forget a command's frames up to this offset. */
    public void acknowledge(long offset) throws IOException {
        send(ByteBuffer.allocate(8).putLong(0, offset));
    }

    /** Closes without a goodbye, which a dead guest would never answer. */
    public void abort() {
        try {
            channel.setOption(StandardSocketOptions.SO_LINGER, 0);
        } catch (IOException _) {
            // It is closed already.
        }
        close();
    }

    @Override
    public void close() {
        onClose.accept(this);
        Optional.ofNullable(turn).ifPresent(CallQueue.Turn::end);
        leaveGate();
        try {
            channel.close();
        } catch (IOException _) {
            // The descriptor is released whatever close reports.
        }
    }
}
