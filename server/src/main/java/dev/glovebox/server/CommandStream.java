package dev.glovebox.server;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.StreamWriteFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.dataformat.cbor.databind.CBORMapper;
import dev.glovebox.sandboxes.TextDecoder;
import dev.glovebox.store.Command;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Locale;

/** The records of a running command, in the format that the caller accepts. */
abstract sealed class CommandStream {
    private static final String CBOR = "application/vnd.vercel.sandbox.command-stream+cbor-seq";

    final OutputStream out;

    private CommandStream(OutputStream out) {
        this.out = out;
    }

    static CommandStream open(Call call) throws IOException {
        return call.header("Accept").orElse("").toLowerCase(Locale.ROOT).contains(CBOR)
                ? new CborSequence(call.stream(CBOR))
                : new JsonLines(call.stream("application/x-ndjson"));
    }

    abstract void command(Command command) throws IOException;

    abstract void output(boolean stderr, ByteBuffer bytes) throws IOException;

    /** Writes something that clients pass over. */
    abstract void keepAlive() throws IOException;

    void endOutput() throws IOException {}

    void flush() throws IOException {
        out.flush();
    }

    private static final class JsonLines extends CommandStream {
        private static final JsonMapper JSON = JsonMapper.builder()
                .disable(StreamWriteFeature.AUTO_CLOSE_TARGET, StreamWriteFeature.FLUSH_PASSED_TO_STREAM)
                .build();

        /** Of a frame, at most this much is held as text at a time. */
        private static final int DECODED_BYTES = 8 * 1024;

        private final TextDecoder stdout = new TextDecoder();
        private final TextDecoder stderr = new TextDecoder();

        JsonLines(OutputStream out) {
            super(out);
        }

        @Override
        void command(Command command) throws IOException {
            line(Wire.of("command", Wire.command(command)));
        }

        @Override
        void output(boolean isStderr, ByteBuffer bytes) throws IOException {
            TextDecoder decoder = isStderr ? stderr : stdout;
            if (!decoder.changesNothingIn(bytes)) {
                for (int at = bytes.position(); at < bytes.limit(); at += DECODED_BYTES) {
                    text(isStderr, decoder.decode(bytes.slice(at, Math.min(DECODED_BYTES, bytes.limit() - at))));
                }
                return;
            }
            // In pieces, since escapes can make it six times as long, and its reader may never take it.
            try (JsonGenerator json = JSON.createGenerator(out)) {
                json.writeStartObject();
                json.writeStringField("stream", isStderr ? "stderr" : "stdout");
                json.writeFieldName("data");
                json.writeUTF8String(bytes.array(), bytes.arrayOffset() + bytes.position(), bytes.remaining());
                json.writeEndObject();
                json.writeRaw('\n');
            }
        }

        @Override
        void keepAlive() throws IOException {
            out.write('\n');
        }

        @Override
        void endOutput() throws IOException {
            text(false, stdout.finish());
            text(true, stderr.finish());
        }

        private void text(boolean isStderr, String text) throws IOException {
            if (!text.isEmpty()) {
                line(Wire.object().put("stream", isStderr ? "stderr" : "stdout").put("data", text));
            }
        }

        private void line(JsonNode json) throws IOException {
            JSON.writeValue(out, json);
            out.write('\n');
        }
    }

    private static final class CborSequence extends CommandStream {
        private static final CBORMapper MAPPER = CBORMapper.builder()
                .disable(StreamWriteFeature.AUTO_CLOSE_TARGET, StreamWriteFeature.FLUSH_PASSED_TO_STREAM)
                .build();
        private static final int STDOUT = 1;
        private static final int STDERR = 2;
        private static final int COMMAND = 128;

        CborSequence(OutputStream out) {
            super(out);
        }

        @Override
        void command(Command command) throws IOException {
            item(COMMAND, Wire.command(command));
        }

        @Override
        void output(boolean stderr, ByteBuffer bytes) throws IOException {
            item(stderr ? STDERR : STDOUT, bytes);
        }

        @Override
        void keepAlive() throws IOException {
            item(STDOUT, new byte[0]);
        }

        private void item(int type, Object payload) throws IOException {
            MAPPER.writeValue(out, List.of(type, payload));
        }
    }
}
