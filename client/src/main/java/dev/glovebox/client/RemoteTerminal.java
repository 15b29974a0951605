package dev.glovebox.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.http.WebSocket;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A program that is being typed at. Its output is not kept, and closing this hangs up on it. */
public final class RemoteTerminal implements Closeable {
    private static final int CHUNK_BYTES = 64 * 1024;

    private final CompletableFuture<Integer> exitCode = new CompletableFuture<>();
    private final WebSocket socket;
    private final Silence silence = new Silence(() -> exitCode.completeExceptionally(
            new GloveboxException.Unreachable("the server has stopped answering", null)));

    RemoteTerminal(Transport transport, String ticket, ObjectNode start, OutputStream stdout, OutputStream stderr)
            throws IOException, InterruptedException {
        this.socket = transport.socket("/v1/terminal?token=" + Transport.encode(ticket), new Receiver(stdout, stderr));
        List<String> variables = start.path("env")
                .propertyStream()
                .map(variable -> variable.getKey() + "=" + variable.getValue().asText())
                .toList();
        variables.forEach(start.putArray("env")::add);
        silence.begin();
        send(() -> socket.sendText(start.put("type", "start").toString(), true));
    }

    /** Sends the stream as the program's input, until either ends. */
    public void feed(InputStream input) throws IOException, InterruptedException {
        byte[] buffer = new byte[CHUNK_BYTES];
        for (int length; !exitCode.isDone() && (length = input.read(buffer)) >= 0; ) {
            ByteBuffer bytes = ByteBuffer.wrap(buffer, 0, length);
            send(() -> socket.sendBinary(bytes, true));
        }
        send(() -> socket.sendText("{\"type\":\"eof\"}", true));
    }

    /** Tells the program that its window has this size. */
    public void resize(int columns, int rows) throws InterruptedException {
        send(() -> socket.sendText(
                Trees.object()
                        .put("type", "resize")
                        .put("cols", columns)
                        .put("rows", rows)
                        .toString(),
                true));
    }

    /** Waits for the program to end, and returns its exit code. */
    public int await() throws IOException, InterruptedException {
        try {
            return exitCode.get();
        } catch (ExecutionException e) {
            throw e.getCause() instanceof IOException cause ? cause : new IOException(e.getCause());
        }
    }

    @Override
    public void close() {
        socket.abort();
        silence.end();
        exitCode.completeExceptionally(new IOException("the terminal was closed"));
    }

    /** A socket takes one message at a time. If it fails, {@link #await} says so. */
    private synchronized void send(Supplier<CompletableFuture<WebSocket>> sending) throws InterruptedException {
        try {
            sending.get().get();
        } catch (ExecutionException closed) {
            // The exit code may still be on its way.
        }
    }

    private final class Receiver implements WebSocket.Listener {
        private final OutputStream stdout;
        private final OutputStream stderr;
        private final StringBuilder text = new StringBuilder();

        Receiver(OutputStream stdout, OutputStream stderr) {
            this.stdout = stdout;
            this.stderr = stderr;
        }

        @Override
        public @Nullable CompletionStage<?> onBinary(WebSocket from, ByteBuffer data, boolean last) {
            silence.end();
            byte[] bytes = new byte[data.remaining()];
            data.get(bytes);
            try {
                stdout.write(bytes);
                stdout.flush();
                silence.begin();
                from.request(1);
            } catch (IOException e) {
                exitCode.completeExceptionally(e);
            }
            return null;
        }

        @Override
        public @Nullable CompletionStage<?> onPing(WebSocket from, ByteBuffer message) {
            silence.begin();
            from.request(1);
            return null;
        }

        @Override
        public @Nullable CompletionStage<?> onText(WebSocket from, CharSequence part, boolean last) {
            text.append(part);
            try {
                if (last) {
                    JsonNode message = Trees.read(text.toString());
                    text.setLength(0);
                    stderr.write(message.path("data").asText().getBytes(UTF_8));
                    stderr.flush();
                    if (message.path("type").asText().equals("exit")) {
                        exitCode.complete(message.path("code").asInt());
                    }
                }
                from.request(1);
            } catch (IOException e) {
                exitCode.completeExceptionally(e);
            }
            return null;
        }

        @Override
        public @Nullable CompletionStage<?> onClose(WebSocket from, int status, String reason) {
            onError(from, new EOFException(reason));
            return null;
        }

        @Override
        public void onError(WebSocket from, Throwable cause) {
            exitCode.completeExceptionally(
                    new GloveboxException.Unreachable("the connection to the terminal was lost", cause));
        }
    }
}
