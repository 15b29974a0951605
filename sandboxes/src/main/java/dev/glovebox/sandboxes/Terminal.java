package dev.glovebox.sandboxes;

import dev.glovebox.sandboxes.agent.Frame;
import dev.glovebox.sandboxes.agent.Link;
import dev.glovebox.sandboxes.audit.AuditTrail;
import java.io.IOException;
import java.nio.ByteBuffer;

/** A program that someone types at. Its output is not kept, and closing this hangs up on it. */
public final class Terminal implements AutoCloseable {
    public record Size(int columns, int rows) {
        private static final int MOST = 10_000;

        /** Zero stands for the usual size. */
        public Size {
            columns = columns <= 0 ? 80 : Math.min(columns, MOST);
            rows = rows <= 0 ? 24 : Math.min(rows, MOST);
        }
    }

    public interface Reader {
        void output(boolean stderr, ByteBuffer bytes) throws IOException;
    }

    private final String id;
    private final LiveSession live;
    private final Link link;

    Terminal(String id, LiveSession live, Link link) {
        this.id = id;
        this.live = live;
        this.link = link;
    }

    /** Waits while the program is not reading. */
    public void write(ByteBuffer bytes) throws IOException {
        link.send(new Frame(Frame.DATA, bytes.slice()).encode());
    }

    /** Closes the input of a program that is on pipes. */
    public void endInput() throws IOException {
        link.send(Frame.of(Frame.END).encode());
    }

    public void resize(Size size) throws IOException {
        link.send(Frame.of(Frame.RESIZE, size.columns(), size.rows()).encode());
    }

    /** Returns the exit code. */
    public int follow(Reader reader) throws IOException {
        while (true) {
            Frame frame;
            try {
                frame = link.receive();
            } catch (IOException e) {
                throw live.unreachable("go on", e);
            }
            if (frame.type() != Frame.STDOUT && frame.type() != Frame.STDERR) {
                int exitCode = frame.expect(Frame.EXIT, 4).getInt() & 0xff;
                live.trail().allowed(AuditTrail.Kind.COMMAND, id + " exited with " + exitCode);
                return exitCode;
            }
            reader.output(frame.type() == Frame.STDERR, frame.payload());
        }
    }

    @Override
    public void close() {
        link.abort();
        live.releaseTerminal(id);
    }
}
