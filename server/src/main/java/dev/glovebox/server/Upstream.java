package dev.glovebox.server;

import dev.glovebox.sandboxes.Preview;
import dev.glovebox.sandboxes.agent.Link;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;

/** A connection on which one request is passed on: to a server in a guest, or to another node. */
interface Upstream {
    void send(ByteBuffer... buffers) throws IOException;

    int read(byte[] into) throws IOException;

    boolean hasMore() throws IOException;

    /** Lets a read wait for ever. */
    void bePatient() throws IOException;

    void abort();

    /** Safe to repeat. */
    void release();

    static Upstream toGuest(Preview preview, Link link) {
        return new Upstream() {
            @Override
            public void send(ByteBuffer... buffers) throws IOException {
                link.send(buffers);
            }

            @Override
            public int read(byte[] into) throws IOException {
                return link.read(into);
            }

            @Override
            public boolean hasMore() throws IOException {
                return link.hasMore();
            }

            @Override
            public void bePatient() throws IOException {
                link.setPatience(Duration.ZERO);
            }

            @Override
            public void abort() {
                link.abort();
            }

            @Override
            public void release() {
                preview.release(link);
            }
        };
    }
}
