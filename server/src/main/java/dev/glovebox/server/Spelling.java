package dev.glovebox.server;

import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds the known name for which an unknown one may be a slip. */
public final class Spelling {
    private static final int MAX_CHARACTERS = 64;
    private static final int LONG_NAME = 8;
    private static final int SHORT_NAME = 3;
    private static final Pattern SEPARATORS = Pattern.compile("[\\s_.-]+");
    private static final Pattern WORD_BREAK = Pattern.compile("-|(?=[A-Z][a-z])");
    private static final Pattern UNIT =
            Pattern.compile("(?<=...)(ms|millis|milliseconds|secs?|seconds|minutes|[mg]i?b|bytes)$");

    private static final Pattern PLURAL = Pattern.compile("(?<=...)(ies|y|es|e|s)$");

    private record Name(String text, String letters, String stem, List<String> words) {
        static Name of(String text) {
            String letters = SEPARATORS.matcher(text).replaceAll("").toLowerCase(Locale.ROOT);
            return new Name(
                    text,
                    letters,
                    PLURAL.matcher(UNIT.matcher(letters).replaceFirst("")).replaceFirst(""),
                    Stream.of(WORD_BREAK.split(text, -1))
                            .map(word -> word.toLowerCase(Locale.ROOT))
                            .toList());
        }

        boolean resembles(Name given) {
            // One letter turns any short name into another.
            int edits = Math.max(letters.length(), given.letters.length()) <= SHORT_NAME
                    ? 0
                    : letters.length() < LONG_NAME ? 1 : 2;
            return stem.equals(given.stem)
                    || (given.letters.length() > SHORT_NAME && words.contains(given.letters))
                    || (Math.abs(letters.length() - given.letters.length()) <= edits
                            && distance(letters, given.letters) <= edits);
        }
    }

    private final List<Name> known;

    Spelling(Collection<String> known) {
        this.known = known.stream().map(Name::of).toList();
    }

    /**
     * The known name that differs from this one in case or separators, by a letter (or two, if it is long), or by a plural or unit
     * at its end, or that has this one as one of its words. It is empty for a name that is known.
     */
    Optional<String> meant(String name) {
        if (name.length() > MAX_CHARACTERS
                || known.stream().anyMatch(each -> each.text().equals(name))) {
            return Optional.empty();
        }
        Name given = Name.of(name);
        return known.stream()
                .filter(each -> each.resembles(given))
                .min(Comparator.comparingInt(each -> distance(each.letters(), given.letters())))
                .map(Name::text);
    }

    /** How many letters have to be added, dropped, changed, or swapped with the next. */
    public static int distance(String from, String to) {
        int[][] edits = new int[from.length() + 1][to.length() + 1];
        for (int i = 0; i <= from.length(); i++) {
            for (int j = 0; j <= to.length(); j++) {
                if (i == 0 || j == 0) {
                    edits[i][j] = i + j;
                    continue;
                }
                int changed = edits[i - 1][j - 1] + (from.charAt(i - 1) == to.charAt(j - 1) ? 0 : 1);
                edits[i][j] = Math.min(changed, Math.min(edits[i - 1][j], edits[i][j - 1]) + 1);
                if (i > 1
                        && j > 1
                        && from.charAt(i - 1) == to.charAt(j - 2)
                        && from.charAt(i - 2) == to.charAt(j - 1)) {
                    edits[i][j] = Math.min(edits[i][j], edits[i - 2][j - 2] + 1);
                }
            }
        }
        return edits[from.length()][to.length()];
    }
}
