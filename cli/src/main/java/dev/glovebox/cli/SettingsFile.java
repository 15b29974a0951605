package dev.glovebox.cli;

import dev.glovebox.server.Spelling;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The settings file: one {@code name = value} a line, with the flags' names, and {@code #} for comments. */
final class SettingsFile {
    private static final Pattern LINE = Pattern.compile(
            "(?:export\\s+)?([\\w-]+)\\s*[=:]\\s*(?:\"([^\"]*)\"|'([^']*)'|([^\"'\\s].*?|))(?:\\s+#.*)?",
            Pattern.DOTALL);

    private SettingsFile() {}

    /** Names come back in the flags' spelling, whatever their case, dashes or {@code GLOVEBOX_} prefix. */
    static Map<String, String> parse(String text, Set<String> known) {
        return parse(text, known, Set.of());
    }

    /** @param repeatable the names that may be on several lines; their values come back one a line */
    static Map<String, String> parse(String text, Set<String> known, Set<String> repeatable) {
        Map<String, String> settings = new HashMap<>();
        int number = 0;
        for (String raw : text.lines().toList()) {
            String line = raw.replace('\u00a0', ' ').strip();
            number++;
            if (line.isEmpty() || line.startsWith("#")) {
                continue;
            }
            Matcher matcher = LINE.matcher(line);
            if (!matcher.matches()) {
                throw new IllegalArgumentException("line " + number + " is not of the form 'name = value'");
            }
            String name = normal(matcher.group(1));
            String value = Stream.of(matcher.group(2), matcher.group(3), matcher.group(4))
                    .filter(Objects::nonNull)
                    .findFirst()
                    .orElseThrow();
            if (!known.contains(name)) {
                throw new IllegalArgumentException("line %d: there is no setting '%s'%s"
                        .formatted(
                                number,
                                matcher.group(1),
                                nearest(name, known)
                                        .map(near -> "; did you mean '" + near + "'?")
                                        .orElse("")));
            }
            if (value.isEmpty() || (value.equals(matcher.group(4)) && value.startsWith("#"))) {
                throw new IllegalArgumentException("line %d: '%s' has no value".formatted(number, name));
            }
            if (settings.containsKey(name) && !repeatable.contains(name)) {
                throw new IllegalArgumentException("line %d: '%s' is set twice".formatted(number, name));
            }
            settings.merge(name, value, (earlier, later) -> earlier + "\n" + later);
        }
        return settings;
    }

    static String normal(String name) {
        return name.toLowerCase(Locale.ROOT).replace('_', '-').replaceFirst("^(--|glovebox-)", "");
    }

    /** A known name that this one could be a slip for. */
    static Optional<String> nearest(String name, Set<String> known) {
        return known.stream()
                .filter(candidate -> Spelling.distance(name, candidate) <= 2)
                .min(Comparator.comparingInt(candidate -> Spelling.distance(name, candidate)));
    }
}
