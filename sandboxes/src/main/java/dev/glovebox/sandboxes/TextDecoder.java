package dev.glovebox.sandboxes;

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

    public String finish() {
        return UTF_8.decode(held).toString();
    }
}
