package dev.glovebox.workers;

import static java.util.Objects.requireNonNull;

import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.CommandReader;
import dev.glovebox.sandboxes.CommandRequest;
import dev.glovebox.sandboxes.Commands;
import dev.glovebox.sandboxes.ErrorCode;
import dev.glovebox.sandboxes.TextDecoder;
import dev.glovebox.store.Command;
import dev.glovebox.store.Notice;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.Optional;
import java.util.function.Consumer;

/** Runs a program in a sandbox to its end. */
final class Programs {
    private static final int INPUT_BYTES = 512 * 1024;

    private static final Duration PATIENCE = Duration.ofMinutes(1);

    interface Listener {
        void accept(boolean stderr, String text);

        default boolean hasEnough() {
            return false;
        }
    }

    private Programs() {}

    /** @param output gets stdout and stderr as one text, which ends with the limit that was met, if one was */
    static Command.Outcome run(Commands commands, CommandRequest request, byte[] input, Consumer<String> output)
            throws IOException, InterruptedException {
        return follow(commands, request, input, (_, text) -> output.accept(text))
                .orElseThrow();
    }

    /** Empty if the listener had enough while the program still ran. */
    static Optional<Command.Outcome> follow(Commands commands, CommandRequest request, byte[] input, Listener listener)
            throws IOException, InterruptedException {
        String id = commands.start(request).id();
        if (request.withStdin()) {
            feed(commands, id, input);
        }
        TextDecoder out = new TextDecoder();
        TextDecoder err = new TextDecoder();
        try (CommandReader reader = commands.read(id, true)) {
            for (CommandReader.Event event = reader.next(PATIENCE);
                    !(event instanceof CommandReader.Finished);
                    event = reader.next(PATIENCE)) {
                if (event instanceof CommandReader.Output(boolean stderr, ByteBuffer bytes)) {
                    listener.accept(stderr, (stderr ? err : out).decode(bytes));
                }
                if (listener.hasEnough()) {
                    return Optional.empty();
                }
            }
        }
        listener.accept(false, out.finish());
        listener.accept(true, err.finish());
        return Optional.of(requireNonNull(commands.get(id).outcome()));
    }

    static boolean timedOut(Command.Outcome outcome) {
        return outcome.notice() != null
                && (outcome.notice().limit() == Notice.Limit.COMMAND_TIMEOUT
                        || outcome.notice().limit() == Notice.Limit.SESSION_TIMEOUT);
    }

    private static void feed(Commands commands, String id, byte[] input) {
        try {
            for (int offset = 0; offset < input.length; ) {
                int end = Math.min(input.length, offset + INPUT_BYTES);
                if (commands.writeStdin(id, (long) offset, Arrays.copyOfRange(input, offset, end), end == input.length)
                        .complete()) {
                    offset = end;
                }
            }
        } catch (ApiException e) {
            // If it has ended, its outcome says why.
            if (e.code() != ErrorCode.COMMAND_STDIN_UNAVAILABLE) {
                throw e;
            }
        }
    }
}
