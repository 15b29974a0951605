package dev.glovebox.sandboxes.agent;

import dev.glovebox.store.Ids;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * File operations in a guest, one after another, with one user's rights. It is of no use after a failure.
 *
 * <p>No connection outlasts a capture of the guest, so a transfer is made of short steps, and can be suspended between
 * any two. The next step connects again and takes up the file where it was. A step holds the lock while it talks to the
 * guest, and never while it waits for its own caller or for the guest to wake.
 */
public final class FileLink implements AutoCloseable {
    private static final int UPLOAD_FRAME_BYTES = 256 * 1024;
    private static final int UPLOAD_ID_BYTES = 8;

    private interface Step<T> {
        T run(Link link) throws IOException;
    }

    private sealed interface Transfer permits Content, Draft {
        /** Asks on a new link for the rest. */
        void resume(Link link) throws IOException;
    }

    /** A file of which the guest has received the beginning. */
    private record Draft(Frame resumption) implements Transfer {
        @Override
        public void resume(Link link) throws IOException {
            link.send(resumption.encode());
        }
    }

    private final Agent agent;
    private final Agent.User user;
    private final String uploadId = Ids.randomHex(UPLOAD_ID_BYTES);
    private final AtomicInteger suspensions = new AtomicInteger();
    /** Fair, so that a suspension comes before the next step. */
    private final Lock lock = new ReentrantLock(true);

    // Written under the lock.
    private volatile @Nullable Link connection;
    private volatile @Nullable Transfer transfer;
    private volatile @Nullable IOException failure;

    FileLink(Agent agent, Agent.User user) {
        this.agent = agent;
        this.user = user;
    }

    /** The stream fails, and does not just end, if the file is cut short. Closing it closes this link. */
    public InputStream read(String path) throws IOException {
        Content content = new Content(path);
        return step(link -> {
            content.resume(link);
            transfer = content;
            return content;
        });
    }

    /** In no order, and no more than so many. */
    public List<DirectoryEntry> list(String path, int most) throws IOException {
        return step(link -> {
            link.send(request(Frame.LIST, path, "", most, false).encode());
            List<DirectoryEntry> entries = new ArrayList<>();
            Frame frame = link.receive();
            for (; frame.type() == Frame.DATA && entries.size() < most; frame = link.receive()) {
                entries.add(DirectoryEntry.read(frame.payload()));
            }
            frame.expect(Frame.OK, 0);
            return entries;
        });
    }

    /** Makes missing parents. The file is replaced only once all of the content has arrived. */
    public void write(String path, int mode, long size, InputStream content) throws IOException {
        byte[] chunk = new byte[Math.clamp(size, 1, UPLOAD_FRAME_BYTES)];
        // First, so that a caller who stalls or leaves early costs the guest nothing.
        int length = content.readNBytes(chunk, 0, chunk.length);
        step(link -> {
            link.send(request(Frame.WRITE, path, uploadId, mode, true).encode());
            transfer = new Draft(request(Frame.RESUME_WRITE, path, uploadId, mode, true));
            return true;
        });
        for (; length > 0; length = content.readNBytes(chunk, 0, chunk.length)) {
            Frame data = new Frame(Frame.DATA, ByteBuffer.wrap(chunk, 0, length));
            step(link -> {
                link.send(data.encode());
                if (link.hasMore()) {
                    link.expectOk();
                    throw new ProtocolException("the agent answered before the file's end");
                }
                return true;
            });
        }
        complete(Frame.of(Frame.END));
    }

    public void makeDirectory(String path, int mode, boolean withParents) throws IOException {
        complete(request(Frame.MKDIR, path, "", mode, withParents));
    }

    public void link(String path, String target, boolean symbolic) throws IOException {
        complete(request(symbolic ? Frame.SYMLINK : Frame.LINK, path, target, 0, true));
    }

    /** Returns when all that was written would survive a power loss. It is the last operation. */
    public void commit() throws IOException {
        step(link -> {
            finish(link);
            agent.syncDisks();
            return true;
        });
    }

    @Override
    public void close() {
        try {
            if (failure == null && transfer instanceof Draft) {
                // The guest deletes a draft whose link ends, so one that is suspended needs a link again.
                step(link -> {
                    link.close();
                    return true;
                });
            }
        } catch (IOException | RuntimeException _) {
            // The draft then goes when the session ends, or when the next one starts.
        } finally {
            agent.forget(this);
            Link link = connection;
            if (link != null) {
                link.close();
            }
        }
    }

    /** Leaves nothing open in the guest. A failure is for the transfer's own caller to hear of. */
    void suspend() {
        lock.lock();
        try (Link link = connection) {
            suspensions.incrementAndGet();
            connection = null;
            if (link != null && failure == null) {
                switch (transfer) {
                    case Content _ -> link.abort();
                    case Draft _ -> {
                        link.send(Frame.of(Frame.SUSPEND).encode());
                        link.endOutput();
                        link.expectOk();
                        link.expectEnd();
                    }
                    case null -> finish(link);
                }
            }
        } catch (IOException e) {
            failure = e;
        } finally {
            lock.unlock();
        }
    }

    /** Returns when the guest has cleared up. */
    private static void finish(Link link) throws IOException {
        link.endOutput();
        link.expectEnd();
    }

    private void complete(Frame last) throws IOException {
        step(link -> {
            link.send(last.encode());
            link.expectOk();
            transfer = null;
            return true;
        });
    }

    private <T> T step(Step<T> step) throws IOException {
        while (true) {
            int before = suspensions.get();
            Link opened;
            try {
                opened = connection == null && failure == null ? agent.openFiles(user) : null;
            } catch (IOException e) {
                if (before == suspensions.get()) {
                    throw e;
                }
                continue;
            }
            lock.lock();
            try {
                if (failure != null) {
                    throw failure;
                }
                if (opened != null && before == suspensions.get()) {
                    Link link = opened;
                    connection = link;
                    opened = null;
                    if (transfer != null) {
                        transfer.resume(link);
                    }
                }
                if (connection != null) {
                    return step.run(connection);
                }
            } catch (IOException e) {
                failure = e;
                throw e;
            } finally {
                lock.unlock();
                if (opened != null) {
                    opened.abort();
                }
            }
        }
    }

    private static Frame request(int operation, String path, String target, int mode, boolean withParents) {
        return Frame.of(operation, path, target, mode, withParents);
    }

    /** After a suspension it reads the file again, and goes on only if that begins with what it has given out. */
    private final class Content extends InputStream implements Transfer {
        private final String path;
        private final CRC32C given = new CRC32C();
        private final CRC32C repeated = new CRC32C();
        private long givenBytes;
        private long bytesToRepeat;
        private ByteBuffer chunk = ByteBuffer.allocate(0);
        private boolean ended;

        Content(String path) {
            this.path = path;
        }

        @Override
        public void resume(Link link) throws IOException {
            link.send(request(Frame.READ, path, "", 0, false).encode());
            link.expectOk();
            repeated.reset();
            bytesToRepeat = givenBytes;
        }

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
            while (!chunk.hasRemaining() && !ended) {
                chunk = step(this::receive);
            }
            return !ended;
        }

        private ByteBuffer receive(Link link) throws IOException {
            Frame frame = link.receive();
            boolean last = frame.type() != Frame.DATA || frame.length() == 0;
            ByteBuffer bytes = last ? frame.expect(Frame.OK, 0) : frame.payload();
            if (bytesToRepeat > 0) {
                int count = (int) Math.min(bytesToRepeat, bytes.remaining());
                repeated.update(bytes.slice(0, count));
                bytes.position(count);
                bytesToRepeat -= count;
                if (last || (bytesToRepeat == 0 && repeated.getValue() != given.getValue())) {
                    throw new IOException("'" + path + "' changed while the sandbox was paused or cloned");
                }
            }
            given.update(bytes.duplicate());
            givenBytes += bytes.remaining();
            ended = last;
            return bytes;
        }

        @Override
        public void close() {
            FileLink.this.close();
        }
    }
}
