package dev.glovebox.gateway.policy;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntPredicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A request's path and query, read in the two ways that servers read them.
 *
 * @param path in the normal form of RFC 3986, with no dot segments. This is what is matched, and what is sent on.
 * @param loosePath as the most lenient server would take that: fully decoded, with backslashes as slashes, repeated
 *     slashes as one, and no parameters after a semicolon
 * @param query with its question mark; empty if there is none
 */
public record RequestTarget(String path, String loosePath, String query, List<Map.Entry<String, String>> parameters) {
    private static final Pattern ESCAPE = Pattern.compile("%([0-9a-fA-F]{2})");
    private static final Pattern DOT_SEGMENT = Pattern.compile("/\\.\\.?[\\x00-\\x20]*(/|[?#\\x00]|\\z)");
    private static final int MAX_DECODINGS = 3;

    /** Empty unless it is a path with an optional query, in visible characters. */
    public static Optional<RequestTarget> parse(String target) {
        if (!target.startsWith("/") || target.chars().anyMatch(c -> c <= ' ' || c >= 0x7f || c == '#')) {
            return Optional.empty();
        }
        int mark = target.contains("?") ? target.indexOf('?') : target.length();
        String path = withoutDotSegments(decode(target.substring(0, mark), RequestTarget::isUnreserved));
        String loose = path;
        for (int i = 0; i < MAX_DECODINGS; i++) {
            loose = decode(loose, _ -> true);
        }
        loose = loose.replace('\\', '/').replaceAll(";[^/]*", "").replaceAll("/{2,}", "/");
        String query = target.substring(mark);
        return Optional.of(new RequestTarget(path, asText(loose), query, parameters(query)));
    }

    /** Whether some server could be led out of the directory that the path seems to be in. */
    boolean hidesDotSegment() {
        return DOT_SEGMENT.matcher(loosePath).find();
    }

    private static List<Map.Entry<String, String>> parameters(String query) {
        return Stream.of(query.substring(Math.min(1, query.length()))
                        .replace('+', ' ')
                        .split("&"))
                .filter(parameter -> !parameter.isEmpty())
                .map(parameter -> (parameter.contains("=") ? parameter : parameter + "=").split("=", 2))
                .map(parts -> Map.entry(asText(decode(parts[0], _ -> true)), asText(decode(parts[1], _ -> true))))
                .toList();
    }

    private static String asText(String bytes) {
        return new String(bytes.getBytes(ISO_8859_1), UTF_8);
    }

    private static boolean isUnreserved(int c) {
        return c < 0x80 && (Character.isLetterOrDigit(c) || "-._~".indexOf(c) >= 0);
    }

    private static String decode(String text, IntPredicate which) {
        return ESCAPE.matcher(text).replaceAll(escape -> {
            int c = Integer.parseInt(escape.group(1), 16);
            return Matcher.quoteReplacement(which.test(c) ? Character.toString(c) : escape.group());
        });
    }

    private static String withoutDotSegments(String path) {
        Deque<String> kept = new ArrayDeque<>();
        String[] segments = path.substring(1).split("/", -1);
        for (int i = 0; i < segments.length; i++) {
            if (segments[i].equals("..")) {
                kept.pollLast();
            }
            if (!segments[i].equals(".") && !segments[i].equals("..")) {
                kept.add(segments[i]);
            } else if (i == segments.length - 1) {
                kept.add("");
            }
        }
        return "/" + String.join("/", kept);
    }
}
