package dev.glovebox.sandboxes;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.glovebox.sandboxes.agent.Agent;
import dev.glovebox.sandboxes.agent.Frame;
import dev.glovebox.sandboxes.agent.GuestError;
import dev.glovebox.sandboxes.agent.Link;
import dev.glovebox.store.Ids;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import org.jspecify.annotations.Nullable;

/** A program that the server runs in a guest for its own purposes. It has no record, and is not resumed after a crash. */
record GuestProgram(Agent.User user, String directory, List<String> line, Map<String, String> environment) {
    private static final int INPUT_BYTES = 1 << 20;
    private static final int ERROR_CHARACTERS = 1000;

    /** @param errors the end of its stderr, in one line of plain text */
    record Result(int exitCode, String errors) {}

    static String resource(String name) throws IOException {
        try (InputStream in = requireNonNull(GuestProgram.class.getResourceAsStream(name))) {
            return new String(in.readAllBytes(), UTF_8);
        }
    }

    Result run(Node node, Agent agent, @Nullable InputStream in, OutputStream out, Duration patience)
            throws IOException {
        String id = Ids.next("job", node.clock().instant());
        Instant deadline = node.clock().instant().plus(patience);
        try (Link link = agent.open()) {
            agent.start(
                    link,
                    id,
                    user,
                    directory,
                    in != null,
                    line,
                    environment.entrySet().stream().map(Object::toString).toList());
            Runnable cancel = node.timers().at(deadline, link::abort);
            FutureTask<Result> reading = new FutureTask<>(() -> read(link, out));
            Timers.now(reading);
            try {
                if (in != null) {
                    feed(agent, id, in, reading);
                }
                return reading.get();
            } catch (ExecutionException | InterruptedException e) {
                throw new IOException(
                        node.clock().instant().isBefore(deadline)
                                ? "the sandbox stopped answering"
                                : "it took more than " + Limits.words(patience),
                        e);
            } finally {
                cancel.run();
            }
        }
    }

    /** Stops when the program does, whose exit code then says why. */
    private static void feed(Agent agent, String id, InputStream in, Future<?> program) throws IOException {
        long offset = 0;
        for (boolean last = false; !last && !program.isDone(); ) {
            byte[] piece = in.readNBytes(INPUT_BYTES);
            last = piece.length < INPUT_BYTES;
            try {
                int error = GuestError.ETIMEDOUT;
                while (error == GuestError.ETIMEDOUT && !program.isDone()) {
                    error = agent.writeStdin(id, offset, piece, last).error();
                }
                last |= error != 0;
            } catch (GuestError ended) {
                return;
            }
            offset += piece.length;
        }
    }

    private static Result read(Link link, OutputStream out) throws IOException {
        String errors = "";
        long offset = 0;
        while (true) {
            Frame frame = link.receive();
            offset += Frame.HEADER_BYTES + frame.length();
            if (frame.type() != Frame.STDOUT && frame.type() != Frame.STDERR) {
                int exitCode = frame.expect(Frame.EXIT, 8).getInt();
                link.acknowledge(offset);
                return new Result(
                        exitCode, errors.replaceAll("[\\p{Cc}\\p{Cf}\\s]+", " ").strip());
            }
            byte[] bytes = new byte[frame.length()];
            frame.payload().get(bytes);
            if (frame.type() == Frame.STDOUT) {
                out.write(bytes);
            } else {
                errors += new String(bytes, UTF_8);
                errors = errors.substring(Math.max(0, errors.length() - ERROR_CHARACTERS));
            }
            link.acknowledge(offset);
        }
    }
}
