package dev.glovebox.client;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectReader;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.cbor.databind.CBORMapper;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A command that has started. */
public final class RemoteCommand {
    private static final String CBOR = "application/vnd.vercel.sandbox.command-stream+cbor-seq";
    private static final ObjectReader RECORDS = new CBORMapper().readerFor(JsonNode.class);
    private static final int COMMAND_RECORD = 128;
    private static final int STDIN_CHUNK_BYTES = 512 * 1024;
    private static final int MAX_RECONNECTS = 30;

    /** @param limit the limit that it met, as the API names it; empty if none */
    public record Result(int exitCode, String limit) {}

    private final GloveboxClient client;
    private final String path;
    private final Records first;
    /** By stream: how much the caller has been given. */
    private final long[] delivered = new long[2];

    RemoteCommand(GloveboxClient client, String commands, JsonNode request) throws IOException, InterruptedException {
        this.client = client;
        this.first = new Records(client.stream(client.request(commands, request).header("Accept", CBOR)));
        JsonNode started = first.next();
        if (started == null) {
            throw new GloveboxException(
                    GloveboxClient.UNREACHABLE, "the server did not say whether the command started", null);
        }
        this.path = commands + "/" + started.at("/1/id").asText();
    }

    /** Copies the output, each byte once, until the command ends. Reconnects if the connection is cut. */
    public Result await(OutputStream stdout, OutputStream stderr) throws IOException, InterruptedException {
        JsonNode command = copy(first, stdout, stderr);
        for (int failures = 0; command == null; ) {
            try {
                Records replay =
                        new Records(client.stream(client.request(path + "/logs").header("Accept", CBOR)));
                failures = 0;
                copy(replay, stdout, stderr);
                if (replay.whole) {
                    command = client.json(client.request(path + "?wait=true")).path("command");
                }
            } catch (GloveboxException e) {
                if (!e.code().equals(GloveboxClient.UNREACHABLE) || ++failures > MAX_RECONNECTS) {
                    throw e;
                }
            }
            if (command == null) {
                Thread.sleep(1000);
            }
        }
        if (!command.path("exitCode").isInt()) {
            throw new GloveboxException("unknown", "the server gave no exit code", null);
        }
        return new Result(
                command.path("exitCode").intValue(), command.path("limit").asText(""));
    }

    /** Sends the stream to the command's stdin and closes that. Returns early if the command stops taking input. */
    public void feed(InputStream input) throws IOException, InterruptedException {
        byte[] buffer = new byte[STDIN_CHUNK_BYTES];
        long offset = 0;
        for (int length = input.read(buffer); ; offset += length, length = input.read(buffer)) {
            ObjectNode body = GloveboxClient.JSON
                    .createObjectNode()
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
                client.post(path + "/stdin", body);
                return true;
            } catch (GloveboxException e) {
                if (Set.of("command_stdin_unavailable", "sandbox_stopping", "sandbox_stopped", "not_found")
                        .contains(e.code())) {
                    return false;
                }
                if (e.code().equals(GloveboxClient.UNREACHABLE) && ++failures <= MAX_RECONNECTS) {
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
        private boolean whole;

        Records(InputStream body) throws IOException {
            this.body = body;
            this.parser = RECORDS.createParser(body);
        }

        /** Null at the end, and when the connection is cut. */
        @Nullable
        JsonNode next() {
            try {
                whole = parser.nextToken() == null;
                return whole ? null : RECORDS.readValue(parser);
            } catch (IOException cut) {
                return null;
            }
        }

        @Override
        public void close() throws IOException {
            body.close();
        }
    }
}
