package dev.glovebox.sandboxes;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CodingErrorAction;

/** Turns a stream's chunks into text, holding back a character that a chunk cuts in two. Invalid bytes become U+FFFD. */
public final class TextDecoder {
    private final CharsetDecoder decoder = UTF_8.newDecoder().onMalformedInput(CodingErrorAction.REPLACE);
    private final ByteBuffer held = ByteBuffer.allocate(4).flip();

    public String decode(ByteBuffer chunk) {
        ByteBuffer bytes = held.hasRemaining()
                ? ByteBuffer.allocate(held.remaining() + chunk.remaining())
                        .put(held)
                        .put(chunk)
                        .flip()
                : chunk;
        CharBuffer text = CharBuffer.allocate(bytes.remaining() + 1);
        decoder.decode(bytes, text, false);
        held.clear().put(bytes).flip();
        return text.flip().toString();
    }

    /** Whether the chunk is ASCII, with nothing held back before it, so that it needs no decoding. */
    public boolean changesNothingIn(ByteBuffer chunk) {
        // The JVM does this with vector instructions.
        return !held.hasRemaining()
                && new String(chunk.array(), chunk.arrayOffset() + chunk.position(), chunk.remaining(), US_ASCII)
                                .indexOf('\uFFFD')
                        < 0;
    }

    public String finish() {
        return UTF_8.decode(held).toString();
    }
}
