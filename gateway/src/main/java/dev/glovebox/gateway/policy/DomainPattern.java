package dev.glovebox.gateway.policy;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import java.net.IDN;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A domain, in which a first {@code *} stands for one label or more, and any other for exactly one. */
public final class DomainPattern {
    private static final String ANY = "*";

    private final String text;
    private final List<String> labels;

    private DomainPattern(String text, List<String> labels) {
        this.text = text;
        this.labels = labels;
    }

    @JsonCreator
    public static DomainPattern parse(String given) {
        String text = given.strip();
        try {
            List<String> labels =
                    HostNames.labels(IDN.toASCII(text).toLowerCase(Locale.ROOT).replaceFirst("\\.\\z", ""));
            String example = labels.stream()
                    .map(label -> label.equals(ANY) ? "x" : label)
                    .collect(Collectors.joining("."));
            if (!example.endsWith(".") && HostNames.normal(example).isPresent()) {
                return new DomainPattern(text, labels);
            }
        } catch (IllegalArgumentException _) {
            // It has an empty or overlong label.
        }
        String hint = text.matches("[\\d.]+(/\\d+)?")
                ? "addresses belong among the subnets"
                : text.contains(":") || text.contains("/")
                        ? "leave out the scheme, port and path"
                        : "a domain is like example.com or *.example.com, where * is a whole label";
        throw new IllegalArgumentException("'" + given + "' is not a domain: " + hint);
    }

    /** @param name as {@link HostNames#normal} gives it */
    public boolean matches(String name) {
        return matches(HostNames.labels(name));
    }

    boolean matchesEverything() {
        return labels.equals(List.of(ANY));
    }

    /** Whether this matches every name that the other does. */
    public boolean covers(DomainPattern other) {
        return matches(other.labels);
    }

    boolean matches(List<String> name) {
        int extra = name.size() - labels.size();
        if (extra < 0 || (extra > 0 && !labels.getFirst().equals(ANY))) {
            return false;
        }
        for (int i = labels.size() - 1; i >= 0; i--) {
            if (!labels.get(i).equals(ANY) && !labels.get(i).equals(name.get(extra + i))) {
                return false;
            }
        }
        return true;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof DomainPattern pattern && labels.equals(pattern.labels);
    }

    @Override
    public int hashCode() {
        return labels.hashCode();
    }

    /** As its owner wrote it. */
    @JsonValue
    @Override
    public String toString() {
        return text;
    }
}
