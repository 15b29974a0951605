package dev.glovebox.server;

import dev.glovebox.sandboxes.agent.Agent;
import dev.glovebox.sandboxes.agent.Link;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import org.eclipse.jetty.io.AbstractConnection;
import org.eclipse.jetty.io.Connection;
import org.eclipse.jetty.io.EndPoint;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.util.Blocker;
import org.eclipse.jetty.util.BufferUtil;
import org.jspecify.annotations.Nullable;

/** Takes over a visitor's connection once a guest has agreed to a WebSocket, and copies bytes both ways. */
final class PreviewTunnel extends AbstractConnection implements Connection.UpgradeTo {
    private final ByteBuffer fromGuest;
    private final Link link;
    private final Runnable release;
    private final Semaphore readable = new Semaphore(0);
    private ByteBuffer fromVisitor = BufferUtil.EMPTY_BUFFER;

    /** @param fromGuest what came with the response */
    PreviewTunnel(Request request, ByteBuffer fromGuest, Link link, Runnable release) {
        super(
                request.getConnectionMetaData().getConnection().getEndPoint(),
                request.getComponents().getExecutor());
        this.fromGuest = fromGuest;
        this.link = link;
        this.release = release;
        Request.addCompletionListener(request, failure -> {
            if (failure != null) {
                release.run();
            }
        });
    }

    @Override
    public void onUpgradeTo(ByteBuffer unread) {
        fromVisitor = unread;
    }

    @Override
    public void onOpen() {
        super.onOpen();
        getEndPoint().setIdleTimeout(Agent.PORT_PATIENCE.toMillis());
        Thread.ofVirtual().start(this::copyInward);
        Thread.ofVirtual().start(this::copyOutward);
    }

    @Override
    public void onFillable() {
        readable.release();
    }

    @Override
    public void onClose(@Nullable Throwable cause) {
        super.onClose(cause);
        release.run();
        readable.release();
    }

    private void copyInward() {
        ByteBuffer buffer = BufferUtil.allocate(PreviewExchange.CHUNK_BYTES);
        try (EndPoint visitor = getEndPoint()) {
            link.send(fromVisitor);
            for (int length; visitor.isOpen() && (length = visitor.fill(buffer)) >= 0; BufferUtil.clear(buffer)) {
                if (length > 0) {
                    link.send(buffer);
                } else {
                    fillInterested();
                    readable.acquireUninterruptibly();
                }
            }
        } catch (IOException _) {
            // One side has gone, and closing tells the other.
        }
    }

    private void copyOutward() {
        try (EndPoint visitor = getEndPoint()) {
            // The visitor's end times out, and it counts traffic in both directions.
            link.setPatience(Duration.ZERO);
            write(fromGuest);
            byte[] chunk = new byte[PreviewExchange.CHUNK_BYTES];
            for (int length; visitor.isOpen() && (length = link.read(chunk)) >= 0; ) {
                write(ByteBuffer.wrap(chunk, 0, length));
            }
        } catch (IOException _) {
            // Likewise.
        }
    }

    private void write(ByteBuffer bytes) throws IOException {
        try (Blocker.Callback written = Blocker.callback()) {
            getEndPoint().write(written, bytes);
            written.block();
        }
    }
}
