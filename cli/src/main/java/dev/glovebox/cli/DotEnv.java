package dev.glovebox.cli;

import static java.util.Objects.requireNonNullElse;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads a .env file. Nothing in it is expanded. No message quotes a line, which may hold a secret. */
final class DotEnv {
    private static final Pattern BLANK = Pattern.compile("\\h*+(?:#[^\n]*+)?(?:\n|\\z)");
    private static final Pattern NAME = Pattern.compile("\\h*+(?:export\\h++)?([A-Za-z_]\\w*+)\\h*+=");
    private static final Pattern QUOTED =
            Pattern.compile("(?s)\\h*+(?:\"((?:[^\"\\\\]++|\\\\.)*+)\"|'([^']*+)'|`([^`]*+)`)");
    private static final Pattern BARE = Pattern.compile("(?!\\h*+[\"'`])[^\n]*+");

    private DotEnv() {}

    /** @param text with line feeds only. Of two values for a name, the later counts */
    static Map<String, String> parse(String text) {
        Map<String, String> values = new LinkedHashMap<>();
        Matcher at = BLANK.matcher(text);
        while (at.regionStart() < text.length()) {
            int start = at.regionStart();
            if (take(at, BLANK) == null) {
                MatchResult name = take(at, NAME);
                String value = name == null ? null : value(at);
                if (name == null || value == null || take(at, BLANK) == null) {
                    throw new IllegalArgumentException("line %d: %s"
                            .formatted(
                                    text.chars()
                                                    .limit(start)
                                                    .filter(c -> c == '\n')
                                                    .count()
                                            + 1,
                                    name == null
                                            ? "expected KEY=VALUE"
                                            : "the value of " + name.group(1) + " must end with its closing quote"));
                }
                values.put(name.group(1), value);
            }
        }
        return values;
    }

    private static @Nullable String value(Matcher at) {
        MatchResult quoted = take(at, QUOTED);
        if (quoted == null) {
            MatchResult bare = take(at, BARE);
            return bare == null
                    ? null
                    : bare.group().replaceFirst("(?s)\\h#.*", "").replaceAll("^\\h+|\\h+$", "");
        }
        return quoted.group(1) == null
                ? requireNonNullElse(quoted.group(2), quoted.group(3))
                : Pattern.compile("\\\\([nr\"\\\\])")
                        .matcher(quoted.group(1))
                        .replaceAll(escape -> switch (escape.group(1)) {
                            case "n" -> "\n";
                            case "r" -> "\r";
                            default -> Matcher.quoteReplacement(escape.group(1));
                        });
    }

    private static @Nullable MatchResult take(Matcher at, Pattern pattern) {
        if (!at.usePattern(pattern).lookingAt()) {
            return null;
        }
        MatchResult found = at.toMatchResult();
        at.region(found.end(), at.regionEnd());
        return found;
    }
}
