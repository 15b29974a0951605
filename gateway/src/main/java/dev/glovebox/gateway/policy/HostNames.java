package dev.glovebox.gateway.policy;

import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;

/** The one spelling in which host names are compared: ASCII in lower case, with no final dot. */
public final class HostNames {
    static final int MAX_CHARACTERS = 253;

    private static final Pattern LABEL = Pattern.compile("[A-Za-z0-9_-]{1,63}");

    private HostNames() {}

    /** Empty for anything but a host name, such as an address. */
    public static Optional<String> normal(String text) {
        String name = text.endsWith(".") ? text.substring(0, text.length() - 1) : text;
        if (name.length() > MAX_CHARACTERS) {
            return Optional.empty();
        }
        List<String> labels = labels(name);
        return labels.stream().allMatch(label -> LABEL.matcher(label).matches())
                        && !labels.getLast().chars().allMatch(Character::isDigit)
                ? Optional.of(name.toLowerCase(Locale.ROOT))
                : Optional.empty();
    }

    /** The name in the value of a Host header. */
    public static Optional<String> inAuthority(String authority) {
        return normal(authority.replaceFirst(":\\d{0,5}\\z", ""));
    }

    static List<String> labels(String name) {
        return List.of(name.split("\\.", -1));
    }
}
