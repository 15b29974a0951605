package dev.glovebox.cli;

import dev.glovebox.client.GloveboxException;
import dev.glovebox.client.RemoteCommand;
import dev.glovebox.client.RemoteSandbox;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;

/** Runs a command with this process's input and output, for {@code run} and {@code exec}. */
final class Foreground {
    static final int FAILED = 125;

    static final String EXIT_CODES =
            "Exit codes of its own: 124 after --timeout, 125 if Glovebox failed, 126 if the command could not be started, 127 if it was not found.";

    private static final int TIMED_OUT = 124;
    private static final int NOT_STARTED = 126;
    private static final int NOT_FOUND = 127;
    private static final int BROKEN_PIPE = 141;

    interface Job {
        void run() throws IOException, InterruptedException;
    }

    private Foreground() {}

    static int await(RemoteCommand command, Cleanup cleanup) throws IOException, InterruptedException {
        CompletableFuture<Integer> exitCode = new CompletableFuture<>();
        inBackground(exitCode, () -> command.feed(new FileInputStream(FileDescriptor.in)));
        inBackground(exitCode, () -> {
            try {
                RemoteCommand.Result result =
                        command.await(cleanup.untilSignal(FileDescriptor.out), cleanup.untilSignal(FileDescriptor.err));
                exitCode.complete(exitCode(result.exitCode(), result.limit()));
            } catch (IOException e) {
                if (!"Broken pipe".equals(e.getMessage())) {
                    throw e;
                }
                exitCode.complete(BROKEN_PIPE);
            }
        });
        try {
            int code = exitCode.get();
            cleanup.yieldToSignal();
            return code;
        } catch (ExecutionException e) {
            throw e.getCause() instanceof IOException cause ? cause : new IOException(e.getCause());
        }
    }

    static int exitCode(int own, String limit) {
        return limit.equals("command_timeout") ? TIMED_OUT : own;
    }

    static int exitCode(Exception failure) {
        return switch (failure instanceof GloveboxException refusal ? refusal.code() : "") {
            case "executable_not_found" -> NOT_FOUND;
            case "command_not_started" -> NOT_STARTED;
            default -> FAILED;
        };
    }

    /** The session stays short, so that it ends by itself soon after this process is killed. */
    static void keepAlive(RemoteSandbox sandbox, boolean isNew) {
        Duration margin = Collections.min(List.of(sandbox.timeout(), Duration.ofMinutes(5)));
        inBackground(new CompletableFuture<>(), () -> {
            for (Thread.sleep(isNew ? margin.toMillis() / 5 : 0); ; Thread.sleep(margin.dividedBy(5))) {
                try {
                    extend(sandbox, margin);
                } catch (GloveboxException _) {
                    // If it goes on failing, the command is told of the session's timeout.
                }
            }
        });
    }

    private static void extend(RemoteSandbox sandbox, Duration margin) throws IOException, InterruptedException {
        try {
            sandbox.keepFor(margin);
        } catch (GloveboxException.NotAllowed _) {
            // A token may be allowed to extend a session and not to read it.
            sandbox.extendTimeout(margin.dividedBy(5));
        }
    }

    static void inBackground(CompletableFuture<?> failures, Job job) {
        Thread.ofPlatform().daemon().start(() -> {
            try {
                job.run();
            } catch (IOException | InterruptedException | RuntimeException e) {
                failures.completeExceptionally(e);
            }
        });
    }
}
