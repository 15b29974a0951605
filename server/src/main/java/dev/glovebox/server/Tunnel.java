package dev.glovebox.server;

import dev.glovebox.sandboxes.agent.Agent;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.Semaphore;
import org.eclipse.jetty.io.AbstractConnection;
import org.eclipse.jetty.io.Connection;
import org.eclipse.jetty.io.EndPoint;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.util.Blocker;
import org.eclipse.jetty.util.BufferUtil;
import org.jspecify.annotations.Nullable;

/** Takes over a visitor's connection once a guest or another node has agreed to a WebSocket, and copies bytes both ways. */
final class Tunnel extends AbstractConnection implements Connection.UpgradeTo {
    private final ByteBuffer fromUpstream;
    private final Upstream link;
    private final Semaphore readable = new Semaphore(0);
    private ByteBuffer fromVisitor = BufferUtil.EMPTY_BUFFER;

    /** @param fromUpstream what came with the response */
    Tunnel(Request request, ByteBuffer fromUpstream, Upstream link) {
        super(
                request.getConnectionMetaData().getConnection().getEndPoint(),
                request.getComponents().getExecutor());
        this.fromUpstream = fromUpstream;
        this.link = link;

        Request.addCompletionListener(request, failure -> {
            if (failure != null) {
                link.release();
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
        link.release();
        readable.release();
    }

    private void copyInward() {
        ByteBuffer buffer = BufferUtil.allocate(Exchange.CHUNK_BYTES);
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
            link.bePatient();
            write(fromUpstream);
            byte[] chunk = new byte[Exchange.CHUNK_BYTES];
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
