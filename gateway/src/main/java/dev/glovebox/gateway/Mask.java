package dev.glovebox.gateway;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.glovebox.gateway.policy.Header;
import java.net.URLEncoder;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Overwrites secrets in a stream with asterisks, byte for byte, wherever its pieces are cut. */
final class Mask {
    /** A shorter value would be found all over ordinary content. */
    private static final int MIN_SECRET_BYTES = 6;

    private final Search[] searches;
    private final int longest;
    private byte[] held = new byte[0];
    private int lastFour;

    /** How many more bytes could belong to a secret whose first four have gone by. */
    private int atRisk;

    Mask(List<String> secrets) {
        this.searches = secrets.stream()
                .map(secret -> new Search(secret.getBytes(ISO_8859_1)))
                .toArray(Search[]::new);
        this.longest = secrets.stream().mapToInt(String::length).max().orElse(1);
    }

    /** Each header's credential, as it was sent and as JSON and URLs would spell it. */
    static List<String> secretsIn(List<Header> headers) {
        return headers.stream()
                .filter(header -> header.secret() != null || !Header.isOrdinary(header.name()))
                .flatMap(Mask::credentials)
                .filter(secret -> secret.length() >= MIN_SECRET_BYTES)
                .flatMap(secret -> {
                    String json = secret.replace("\\", "\\\\").replace("\"", "\\\"");
                    return Stream.of(secret, json, json.replace("/", "\\/"), URLEncoder.encode(secret, ISO_8859_1));
                })
                .distinct()
                .toList();
    }

    static String apply(List<String> secrets, String text) {
        if (secrets.stream().noneMatch(text::contains)) {
            return text;
        }
        Mask mask = new Mask(secrets);
        return new String(mask.push(text.getBytes(ISO_8859_1)), ISO_8859_1) + new String(mask.end(), ISO_8859_1);
    }

    /**
     * Returns what can be passed on. How much is kept back does not depend on whether it begins a secret, or a guest
     * that can have its guesses echoed would learn one from where the pieces end.
     */
    byte[] push(byte[] piece) {
        int start = held.length;
        held = Arrays.copyOf(held, start + piece.length);
        System.arraycopy(piece, 0, held, start, piece.length);
        for (int i = 0; i < piece.length; i++) {
            lastFour = lastFour << Byte.SIZE | (piece[i] & 0xff);
            atRisk = piece[i] == '\n' ? 0 : Math.max(0, atRisk - 1);
            for (Search search : searches) {
                if (lastFour == search.firstFour) {
                    atRisk = Math.max(atRisk, search.secret.length - Integer.BYTES);
                }
                if (search.isCompletedBy(piece[i])) {
                    Arrays.fill(held, Math.max(0, start + i + 1 - search.secret.length), start + i + 1, (byte) '*');
                    atRisk = 0;
                }
            }
        }
        int keep = 0;
        while (keep < Math.min(held.length, longest - 1) && held[held.length - 1 - keep] != '\n') {
            keep++;
        }
        return release(keep);
    }

    /** For a stream that has gone quiet, whose reader may be waiting for the end of a message. Only a secret's first four bytes, which are seldom its secret part, decide whether the rest is kept back. */
    byte[] pause() {
        return release(atRisk > 0 ? held.length : 0);
    }

    byte[] end() {
        return release(0);
    }

    boolean holdsBytes() {
        return held.length > 0;
    }

    private byte[] release(int keep) {
        byte[] released = Arrays.copyOf(held, held.length - keep);
        held = Arrays.copyOfRange(held, released.length, held.length);
        return released;
    }

    private static Stream<String> credentials(Header header) {
        if (header.secret() != null) {
            return Stream.of(header.secret());
        }
        String value = header.value();
        if (header.name().equalsIgnoreCase("cookie")) {
            return Stream.of(value.split(";", 8))
                    .map(cookie -> cookie.substring(cookie.indexOf('=') + 1).strip());
        }
        Matcher scheme =
                Pattern.compile("([A-Za-z-]+) +(.{" + MIN_SECRET_BYTES + ",})").matcher(value);
        if (!scheme.matches()) {
            return Stream.of(value);
        }
        if (scheme.group(1).equalsIgnoreCase("basic")) {
            try {
                // Some services take the key as the user's name, with no password.
                List<String> parts =
                        List.of(new String(Base64.getDecoder().decode(scheme.group(2)), ISO_8859_1).split(":", 2));
                return Stream.of(
                        scheme.group(2),
                        parts.getLast().length() < MIN_SECRET_BYTES ? parts.getFirst() : parts.getLast());
            } catch (IllegalArgumentException _) {
                // It is a secret all the same.
            }
        }
        return Stream.of(scheme.group(2));
    }

    /** Knuth, Morris and Pratt's search, which takes linear time whatever the secret and the stream. */
    private static final class Search {
        private final byte[] secret;
        private final int[] fallback;
        private final int firstFour;
        private int matched;

        Search(byte[] secret) {
            this.secret = secret;
            this.firstFour = ByteBuffer.wrap(secret).getInt();
            this.fallback = new int[secret.length + 1];
            for (int i = 1; i < secret.length; i++) {
                fallback[i + 1] = step(fallback[i], secret[i]);
            }
        }

        boolean isCompletedBy(byte next) {
            matched = step(matched, next);
            if (matched < secret.length) {
                return false;
            }
            matched = fallback[matched];
            return true;
        }

        private int step(int from, byte next) {
            int length = from;
            while (length > 0 && secret[length] != next) {
                length = fallback[length];
            }
            return secret[length] == next ? length + 1 : 0;
        }
    }
}
