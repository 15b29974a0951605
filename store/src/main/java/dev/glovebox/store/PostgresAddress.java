package dev.glovebox.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import java.net.URL;
import java.net.URLDecoder;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Where a PostgreSQL database is, and the login. No message quotes the URL, which may hold the password. */
public record PostgresAddress(
        String host, int port, String database, String user, Secret password, Map<String, String> parameters) {
    private static final int USUAL_PORT = 5432;
    private static final Pattern URL = Pattern.compile(
            "postgres(?:ql)?://(?:([^:@/]*)(?::([^/]*))?@)?([\\w.-]+|\\[[0-9A-Fa-f:.]+])(?::(\\d{1,5}))?/([^/?#@]+)(?:\\?(.*))?");
    private static final List<String> PARAMETERS = List.of("user", "password", "sslmode", "sslrootcert");
    private static final List<String> SSL_MODES =
            List.of("disable", "allow", "prefer", "require", "verify-ca", "verify-full");

    /** @param environment for PGUSER and PGPASSWORD, which the URL wins over */
    public static PostgresAddress parse(String url, Map<String, String> environment) {
        Matcher parts = URL.matcher(url.strip());
        if (!parts.matches()) {
            throw invalid("must be postgresql://USER:PASSWORD@HOST:PORT/NAME, with special characters percent-encoded");
        }
        Map<String, String> given = new HashMap<>();
        Optional.ofNullable(parts.group(1)).ifPresent(user -> given.put("user", decode(user)));
        Optional.ofNullable(parts.group(2)).ifPresent(password -> given.put("password", decode(password)));
        for (String pair :
                parts.group(6) == null ? new String[0] : parts.group(6).split("&", -1)) {
            String[] halves = pair.split("=", 2);
            if (halves.length < 2 || !PARAMETERS.contains(halves[0])) {
                throw invalid("takes only the parameters " + String.join(", ", PARAMETERS));
            }
            given.put(halves[0], decode(halves[1]));
        }
        String user = requireNonNullElse(given.remove("user"), environment.getOrDefault("PGUSER", ""));
        String password = requireNonNullElse(given.remove("password"), environment.getOrDefault("PGPASSWORD", ""));
        int port = parts.group(4) == null ? USUAL_PORT : Integer.parseInt(parts.group(4));
        if (user.isEmpty()) {
            throw invalid("must name a user");
        }
        if (port < 1 || port > 65_535) {
            throw invalid("must have a port from 1 to 65535");
        }
        if (!SSL_MODES.contains(given.getOrDefault("sslmode", "prefer"))) {
            throw invalid("must have as its sslmode one of " + String.join(", ", SSL_MODES));
        }
        if (!given.getOrDefault("sslrootcert", "/etc/").matches("/(etc|usr)/.*")) {
            throw invalid("must have its sslrootcert under /etc or /usr, since the server sees no other files");
        }
        return new PostgresAddress(
                parts.group(3), port, decode(parts.group(5)), user, new Secret(password), Map.copyOf(given));
    }

    /** A connection that leaves this machine is verified, unless the URL says otherwise. */
    String sslMode() {
        boolean local = host.matches("(?i)localhost|127(\\.\\d{1,3}){3}|\\[::1]");
        return parameters.getOrDefault(
                "sslmode", local && !parameters.containsKey("sslrootcert") ? "prefer" : "verify-full");
    }

    @Override
    public String toString() {
        return "postgresql://%s@%s:%d/%s".formatted(user, host, port, database);
    }

    private static String decode(String text) {
        try {
            return URLDecoder.decode(text.replace("+", "%2B"), UTF_8);
        } catch (IllegalArgumentException _) {
            // Without the cause, which would quote it.
            throw invalid("has a % that is not followed by two hexadecimal digits; write it as %25");
        }
    }

    private static IllegalArgumentException invalid(String rule) {
        return new IllegalArgumentException("the URL of --database " + rule);
    }
}
