package dev.glovebox.sandboxes;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.sandboxes.agent.Frame;
import dev.glovebox.store.Command;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Replays a command's output from its first byte, and follows it until it ends. */
public final class CommandReader implements AutoCloseable {
    public sealed interface Event {}

    public record Output(boolean stderr, ByteBuffer bytes) implements Event {}

    /** Nothing happened for as long as the caller would wait. */
    public record Silence() implements Event {}

    public record Finished() implements Event {}

    private final Progress progress;
    private final @Nullable InputStream file;
    private final Runnable onClose;
    private long offset;
    private boolean noticeSent;

    /** @param file null to pass over the output */
    CommandReader(Progress progress, @Nullable InputStream file, Runnable onClose) {
        this.onClose = onClose;
        this.progress = progress;
        this.file = file;
        this.offset = file == null ? Long.MAX_VALUE : 0;
    }

    public Event next(Duration patience) throws IOException, InterruptedException {
        Progress.State state = progress.await(offset, patience);
        if (file != null && offset < state.storedBytes()) {
            try {
                Frame frame = Frame.read(file);
                offset += Frame.HEADER_BYTES + frame.length();
                return new Output(frame.type() == Frame.STDERR, frame.payload());
            } catch (EOFException e) {
                if (state.outcome() == null) {
                    throw e;
                }
                // A power loss or a lost node can leave part of a frame.
                offset = Long.MAX_VALUE;
            }
        }
        Command.Outcome outcome = state.outcome();
        if (outcome == null) {
            return new Silence();
        }
        // The official clients show only output and an exit code, so this is how their users learn of a limit.
        if (file != null && outcome.notice() != null && !noticeSent) {
            noticeSent = true;
            return new Output(true, UTF_8.encode("glovebox: " + outcome.notice().message() + "\n"));
        }
        return new Finished();
    }

    @Override
    public void close() throws IOException {
        onClose.run();
        if (file != null) {
            file.close();
        }
    }
}
