package dev.glovebox.sandboxes;

import static java.util.Objects.requireNonNullElse;

import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The name of a custom image.
 *
 * @param host empty if it names no registry
 * @param version a tag, or a digest
 */
public record ImageReference(String host, String repository, String version) {
    private static final int MAX_CHARACTERS = 512;
    private static final Pattern FORM = Pattern.compile(
            "(?:((?:[a-zA-Z0-9-]++(?:\\.[a-zA-Z0-9-]++)++|localhost)(?::\\d{1,5})?|[a-zA-Z0-9-]++:\\d{1,5})/)?"
                    + "([a-z0-9][a-z0-9._-]*+(?:/[a-z0-9][a-z0-9._-]*+)*+)(?::(\\w[\\w.-]{0,127}))?(?:@(sha256:[0-9a-f]{64}))?");

    public static Optional<ImageReference> parse(String text) {
        Matcher form = FORM.matcher(text);
        if (text.length() > MAX_CHARACTERS || !form.matches()) {
            return Optional.empty();
        }
        String host = requireNonNullElse(form.group(1), "").toLowerCase(Locale.ROOT);
        String repository =
                host.equals("docker.io") && !form.group(2).contains("/") ? "library/" + form.group(2) : form.group(2);
        return Optional.of(new ImageReference(
                host, repository, requireNonNullElse(form.group(4), requireNonNullElse(form.group(3), "latest"))));
    }

    boolean isPinned() {
        return version.contains(":");
    }

    @Override
    public String toString() {
        return (host.isEmpty() ? "" : host + "/") + repository + (isPinned() ? "@" : ":") + version;
    }
}
