package dev.glovebox.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectReader;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.cbor.databind.CBORMapper;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A command that has started. */
public final class RemoteCommand {
    private static final String CBOR = "application/vnd.vercel.sandbox.command-stream+cbor-seq";
    private static final ObjectReader RECORDS = new CBORMapper().readerFor(JsonNode.class);
    private static final int SIGKILL = 9;
    private static final int COMMAND_RECORD = 128;
    private static final int STDIN_CHUNK_BYTES = 512 * 1024;
    private static final int MAX_RECONNECTS = 15;

    /**
     * How a command ended.
     *
     * @param exitCode 128 + n after signal n
     * @param limit the limit that it met, as the API names it; empty if none
     */
    public record Result(int exitCode, String limit) {}

    private final Transport transport;
    private final String id;
    private final String path;
    private @Nullable Records first;
    /** By stream: how much the caller has been given. */
    private final long[] delivered = new long[2];

    RemoteCommand(Transport transport, String commands, String id) {
        this.transport = transport;
        this.id = id;
        this.path = commands + "/" + Transport.encode(id);
    }

    static RemoteCommand start(Transport transport, String commands, ObjectNode request)
            throws IOException, InterruptedException {
        Response response = transport.once(transport
                .request("POST", commands, request.put("wait", true).put("logs", true))
                .header("Accept", CBOR));
        if (!response.header("Idempotent-Replayed").isEmpty()) {
            return new RemoteCommand(
                    transport, commands, response.json().at("/command/id").asText());
        }
        Records records = new Records(response.body());
        JsonNode started = records.next();
        if (started == null) {
            records.close();
            throw new GloveboxException.Unreachable("the server did not say whether the command started", null);
        }
        RemoteCommand command =
                new RemoteCommand(transport, commands, started.at("/1/id").asText());
        command.first = records;
        return command;
    }

    /** Returns its id. */
    public String id() {
        return id;
    }

    /** Sends a Linux signal, by number, to all of its processes. Does nothing if it has ended. */
    public void kill(int signal) throws IOException, InterruptedException {
        transport.change("POST", path + "/kill", Trees.object().put("signal", signal));
    }

    /** Waits for its end, and returns what it printed. If that is more than 16 MiB on either stream, it kills it and throws. */
    public RemoteSandbox.Output capture() throws IOException, InterruptedException {
        Capture stdout = new Capture();
        Capture stderr = new Capture();
        try {
            Result result = await(stdout, stderr);
            return new RemoteSandbox.Output(
                    result.exitCode(), stdout.bytes.toString(UTF_8), stderr.bytes.toString(UTF_8), result.limit());
        } catch (Capture.Full e) {
            kill(SIGKILL);
            throw e;
        }
    }

    /** Copies what it has printed so far, and does not wait for more. */
    public void copyOutput(OutputStream stdout, OutputStream stderr) throws IOException, InterruptedException {
        Records replay = logs(false);
        copy(replay, stdout, stderr);
        if (!replay.whole) {
            throw new GloveboxException.Unreachable("the connection was cut before the end of the output", null);
        }
    }

    private Records logs(boolean follow) throws IOException, InterruptedException {
        return new Records(transport
                .repeatable(transport.request(path + "/logs?follow=" + follow).header("Accept", CBOR))
                .body());
    }

    /** Copies the output, each byte once, until the command ends. Reconnects if the connection is cut. */
    public Result await(OutputStream stdout, OutputStream stderr) throws IOException, InterruptedException {
        JsonNode command = first == null ? null : copy(first, stdout, stderr);
        first = null;
        for (int failures = 0; command == null; ) {
            try {
                Records replay = logs(true);
                failures = 0;
                copy(replay, stdout, stderr);
                if (replay.whole) {
                    command = transport
                            .repeatable(transport.request(path + "?wait=true"))
                            .json()
                            .path("command");
                }
            } catch (GloveboxException.Unreachable e) {
                if (++failures > MAX_RECONNECTS) {
                    throw e;
                }
            }
            if (command == null) {
                Thread.sleep(1000);
            }
        }
        if (!command.path("exitCode").isInt()) {
            throw new GloveboxException("unknown", "the server gave no exit code");
        }
        return new Result(
                command.path("exitCode").intValue(), command.path("limit").asText(""));
    }

    /** Sends the stream to the command's stdin and closes that. Returns early if the command stops taking input. */
    public void feed(InputStream input) throws IOException, InterruptedException {
        byte[] buffer = new byte[STDIN_CHUNK_BYTES];
        long offset = 0;
        for (int length = input.read(buffer); ; offset += length, length = input.read(buffer)) {
            ObjectNode body = Trees.object()
                    .put("offset", offset)
                    .put("close", length < 0)
                    .put("data", Arrays.copyOf(buffer, Math.max(length, 0)));
            if (!send(body) || length < 0) {
                return;
            }
        }
    }

    /** The offset makes a repeat harmless. */
    private boolean send(JsonNode body) throws IOException, InterruptedException {
        for (int failures = 0; ; ) {
            try {
                transport
                        .patiently(transport.request("POST", path + "/stdin", body))
                        .json();
                return true;
            } catch (GloveboxException e) {
                if (Set.of("command_stdin_unavailable", "sandbox_stopping", "sandbox_stopped", "not_found")
                        .contains(e.code())) {
                    return false;
                }
                if (e instanceof GloveboxException.Unreachable && ++failures <= MAX_RECONNECTS) {
                    Thread.sleep(1000);
                } else if (!e.code().equals("command_stdin_timeout")) {
                    throw e;
                }
            }
        }
    }

    /** Returns the finished command if the records end with it. */
    private @Nullable JsonNode copy(Records records, OutputStream stdout, OutputStream stderr) throws IOException {
        long[] seen = new long[2];
        JsonNode command = null;
        try (records) {
            for (JsonNode item; (item = records.next()) != null; ) {
                int type = item.path(0).intValue();
                if (type == COMMAND_RECORD) {
                    command = item.path(1);
                } else if (item.path(1).isBinary() && (type == 1 || type == 2)) {
                    byte[] bytes = item.path(1).binaryValue();
                    int skip = (int) Math.min(bytes.length, delivered[type - 1] - seen[type - 1]);
                    OutputStream out = type == 1 ? stdout : stderr;
                    out.write(bytes, skip, bytes.length - skip);
                    out.flush();
                    seen[type - 1] += bytes.length;
                    delivered[type - 1] += bytes.length - skip;
                }
            }
        }
        return command;
    }

    private static final class Records implements Closeable {
        private final InputStream body;
        private final JsonParser parser;
        private final Silence silence;
        private boolean whole;

        Records(InputStream body) throws IOException {
            this.body = body;
            this.parser = RECORDS.createParser(body);
            this.silence = new Silence(() -> {
                try {
                    body.close();
                } catch (IOException e) {
                    throw new UncheckedIOException(e);
                }
            });
        }

        /** Null at the end, and when the connection is cut. */
        @Nullable
        JsonNode next() {
            silence.begin();
            try {
                whole = parser.nextToken() == null;
                return whole ? null : RECORDS.readValue(parser);
            } catch (IOException cut) {
                return null;
            } finally {
                silence.end();
            }
        }

        @Override
        public void close() throws IOException {
            body.close();
        }
    }
}
