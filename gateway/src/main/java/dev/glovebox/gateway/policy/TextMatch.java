package dev.glovebox.gateway.policy;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.google.re2j.Pattern;
import com.google.re2j.PatternSyntaxException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A test of one piece of a request. */
public final class TextMatch {
    public enum Kind {
        EXACT,
        STARTS_WITH,
        REGEX
    }

    private static final int MAX_CHARACTERS = 1024;
    private static final long MAX_EXPANSION = 100_000;

    private final Kind kind;
    private final String text;
    private final boolean anyCase;
    private final @Nullable Pattern regex;

    @JsonCreator
    public TextMatch(
            @JsonProperty("kind") Kind kind,
            @JsonProperty("text") String text,
            @JsonProperty("anyCase") boolean anyCase) {
        if (text.length() > MAX_CHARACTERS) {
            throw new IllegalArgumentException("a matcher may have at most " + MAX_CHARACTERS + " characters");
        }
        this.kind = kind;
        this.text = text;
        this.anyCase = anyCase;
        this.regex = kind == Kind.REGEX ? compile(text, anyCase) : null;
    }

    @JsonProperty
    public Kind kind() {
        return kind;
    }

    @JsonProperty
    public String text() {
        return text;
    }

    @JsonProperty
    public boolean anyCase() {
        return anyCase;
    }

    boolean test(String candidate) {
        if (regex != null) {
            return regex.matcher(candidate).find();
        }
        return (kind == Kind.STARTS_WITH || candidate.length() == text.length())
                && candidate.regionMatches(anyCase, 0, text, 0, text.length());
    }

    /** The most work that one character of a request can cause. */
    int cost() {
        return regex == null ? 1 : regex.programSize();
    }

    private static Pattern compile(String text, boolean anyCase) {
        requireBoundedExpansion(text);
        try {
            return Pattern.compile(text, anyCase ? Pattern.CASE_INSENSITIVE : 0);
        } catch (PatternSyntaxException e) {
            throw new IllegalArgumentException("it is not an RE2 expression: " + e.getDescription(), e);
        }
    }

    /** The library writes out counted repeats, however they are nested, before it can say how large the result is. */
    private static void requireBoundedExpansion(String text) {
        long size = text.length();
        long widest = 1;
        var repeats = Pattern.compile("\\{(\\d{1,9})(?:,(\\d{0,9}))?\\}").matcher(text);
        while (repeats.find() && size <= MAX_EXPANSION) {
            String most = repeats.group(2);
            long count = Math.max(1, Long.parseLong(most == null || most.isEmpty() ? repeats.group(1) : most));
            // Only a group, or something with a flag or an empty quotation after it, can hold another repeat.
            if (repeats.start() > 0 && ")E}?*+".indexOf(text.charAt(repeats.start() - 1)) >= 0) {
                size *= count;
            } else {
                widest = Math.max(widest, count);
            }
        }
        if (size > MAX_EXPANSION || size * widest > MAX_EXPANSION) {
            throw new IllegalArgumentException("its counted repeats make the expression too large");
        }
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof TextMatch match
                && kind == match.kind
                && text.equals(match.text)
                && anyCase == match.anyCase;
    }

    @Override
    public int hashCode() {
        return Objects.hash(kind, text, anyCase);
    }
}
