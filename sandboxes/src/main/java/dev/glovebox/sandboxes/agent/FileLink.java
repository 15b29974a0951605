package dev.glovebox.sandboxes.agent;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** File operations in a guest, one after another, with one user's rights. It is of no use after a failure. */
public final class FileLink implements AutoCloseable {
    private static final int UPLOAD_FRAME_BYTES = 256 * 1024;

    private final Link link;

    FileLink(Link link) {
        this.link = link;
    }

    /** The stream fails, and does not just end, if the file is cut short. Closing it closes this link. */
    public InputStream read(String path) throws IOException {
        ask(Frame.READ, path, "", 0, false);
        link.expectOk();
        return new Content();
    }

    /** In no order, and no more than so many. */
    public List<DirectoryEntry> list(String path, int most) throws IOException {
        ask(Frame.LIST, path, "", most, false);
        List<DirectoryEntry> entries = new ArrayList<>();
        Frame frame = link.receive();
        for (; frame.type() == Frame.DATA && entries.size() < most; frame = link.receive()) {
            entries.add(DirectoryEntry.read(frame.payload()));
        }
        frame.expect(Frame.OK, 0);
        return entries;
    }

    /** Makes missing parents. The file is replaced only once all of the content has arrived. */
    public void write(String path, int mode, long size, InputStream content) throws IOException {
        ask(Frame.WRITE, path, "", mode, true);
        byte[] chunk = new byte[Math.clamp(size, 1, UPLOAD_FRAME_BYTES)];
        for (int length; (length = content.readNBytes(chunk, 0, chunk.length)) > 0; ) {
            link.send(new Frame(Frame.DATA, ByteBuffer.wrap(chunk, 0, length)).encode());
            if (link.hasMore()) {
                link.expectOk();
                throw new ProtocolException("the agent answered before the file's end");
            }
        }
        link.send(Frame.of(Frame.END).encode());
        link.expectOk();
    }

    public void makeDirectory(String path, int mode, boolean withParents) throws IOException {
        ask(Frame.MKDIR, path, "", mode, withParents);
        link.expectOk();
    }

    public void link(String path, String target, boolean symbolic) throws IOException {
        ask(symbolic ? Frame.SYMLINK : Frame.LINK, path, target, 0, true);
        link.expectOk();
    }

    @Override
    public void close() {
        link.close();
    }

    private void ask(int operation, String path, String target, int mode, boolean withParents) throws IOException {
        link.send(Frame.of(operation, path, target, mode, withParents).encode());
    }

    private final class Content extends InputStream {
        private ByteBuffer chunk = ByteBuffer.allocate(0);
        private boolean ended;

        @Override
        public int read() throws IOException {
            return fill() ? chunk.get() & 0xff : -1;
        }

        @Override
        public int read(byte[] into, int offset, int length) throws IOException {
            if (!fill()) {
                return -1;
            }
            int count = Math.min(length, chunk.remaining());
            chunk.get(into, offset, count);
            return count;
        }

        @Override
        public long transferTo(OutputStream out) throws IOException {
            long total = 0;
            while (fill()) {
                total += chunk.remaining();
                out.write(chunk.array(), chunk.arrayOffset() + chunk.position(), chunk.remaining());
                chunk.position(chunk.limit());
            }
            return total;
        }

        private boolean fill() throws IOException {
            if (!chunk.hasRemaining() && !ended) {
                Frame frame = link.receive();
                ended = frame.type() != Frame.DATA || frame.length() == 0;
                chunk = ended ? frame.expect(Frame.OK, 0) : frame.payload();
            }
            return !ended;
        }

        @Override
        public void close() {
            link.close();
        }
    }
}
