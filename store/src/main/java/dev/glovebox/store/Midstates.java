package dev.glovebox.store;

import java.util.Arrays;
import java.util.Base64;
import org.bouncycastle.crypto.digests.SHA256Digest;

/**
 * HMAC-SHA256 by one who has only the hash's state after each padded key, as in RFC 2104, section 4. Those do not give
 * the key. The text holds Bouncy Castle's form of them, so it is never stored.
 */
final class Midstates {
    static final String PREFIX = "midstates.";

    private static final int BLOCK_BYTES = 64;

    private final SHA256Digest inner;
    private final SHA256Digest outer;

    Midstates(Secret text) {
        String[] parts = text.reveal().substring(PREFIX.length()).split("\\.", 2);
        this.inner = new SHA256Digest(Base64.getDecoder().decode(parts[0]));
        this.outer = new SHA256Digest(Base64.getDecoder().decode(parts[1]));
    }

    static Secret of(byte[] key) {
        return new Secret(PREFIX + stateAfter(key, 0x36) + "." + stateAfter(key, 0x5c));
    }

    byte[] mac(byte[] message) {
        return finish(outer, finish(inner, message));
    }

    private static String stateAfter(byte[] key, int pad) {
        byte[] block = Arrays.copyOf(key, BLOCK_BYTES);
        for (int i = 0; i < block.length; i++) {
            block[i] = (byte) (block[i] ^ pad);
        }
        SHA256Digest digest = new SHA256Digest();
        // At once: byte by byte, the last word would stay in the state's buffer.
        digest.update(block, 0, block.length);
        return Base64.getEncoder().encodeToString(digest.getEncodedState());
    }

    private static byte[] finish(SHA256Digest start, byte[] message) {
        SHA256Digest digest = new SHA256Digest(start);
        digest.update(message, 0, message.length);
        byte[] result = new byte[digest.getDigestSize()];
        digest.doFinal(result, 0);
        return result;
    }
}
