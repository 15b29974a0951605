package dev.glovebox.gateway.policy;

import com.fasterxml.jackson.annotation.JsonInclude;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A header that a rule sets. Its value may be a secret, so it is in no message.
 *
 * @param secret the part of the value that is one; null if that must be guessed
 */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record Header(String name, String value, @Nullable String secret) {
    /** They describe one connection or the framing of one message, and the gateway sets them itself. */
    public static final Set<String> HOP_BY_HOP = Set.of(
            "connection",
            "content-length",
            "http2-settings",
            "keep-alive",
            "proxy-authenticate",
            "proxy-authorization",
            "proxy-connection",
            "te",
            "trailer",
            "transfer-encoding",
            "upgrade");

    private static final int MAX_VALUE_CHARACTERS = 8192;
    private static final Pattern ORDINARY =
            Pattern.compile("host|origin|referer|user-agent|cache-control|accept.*|content-.*|.*-version");

    public Header {
        if (!name.matches("[\\w!#$%&'*+.^`|~-]{1,128}")) {
            throw new IllegalArgumentException(
                    "a header's name must be 1 to 128 letters, digits and marks such as '-'");
        }
        if (HOP_BY_HOP.contains(comparable(name))) {
            throw new IllegalArgumentException("the header " + name + " is the gateway's to set");
        }
        value = value.strip();
        if (value.length() > MAX_VALUE_CHARACTERS || value.chars().anyMatch(c -> (c < ' ' && c != '\t') || c > '~')) {
            throw new IllegalArgumentException("the value of %s must be one line of at most %d ASCII characters"
                    .formatted(name, MAX_VALUE_CHARACTERS));
        }
    }

    public Header(String name, String value) {
        this(name, value, null);
    }

    /** Whether a header of this name is no place for a credential. */
    public static boolean isOrdinary(String name) {
        return ORDINARY.matcher(comparable(name)).matches();
    }

    /** Servers in the CGI tradition take an underscore for a dash. */
    public static String comparable(String name) {
        return name.toLowerCase(Locale.ROOT).replace('_', '-');
    }

    @Override
    public String toString() {
        return name + ": [secret]";
    }
}
