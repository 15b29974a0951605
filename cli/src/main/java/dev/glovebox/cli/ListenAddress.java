package dev.glovebox.cli;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

record ListenAddress(String host, int port) {
    private static final Pattern FORM = Pattern.compile("(?:(?:\\[([0-9a-fA-F:.]+)]|([\\w.-]*)):)?(\\d{1,5})");

    /** With no host, it is loopback. */
    static ListenAddress parse(String text) {
        return parse("--listen", text);
    }

    static ListenAddress parse(String flag, String text) {
        Matcher matcher = FORM.matcher(text.strip());
        if (!matcher.matches() || Integer.parseInt(matcher.group(3)) > 65535) {
            throw new IllegalArgumentException(flag + " must be HOST:PORT, such as 127.0.0.1:7420, not '" + text + "'");
        }
        String host = matcher.group(1) != null ? matcher.group(1) : matcher.group(2);
        return new ListenAddress(
                host == null || host.isEmpty() ? "127.0.0.1" : host, Integer.parseInt(matcher.group(3)));
    }

    static boolean isLoopback(String host) {
        return host.matches("(?i)localhost|127(\\.\\d{1,3}){3}|::1|\\[::1]");
    }

    String url(boolean tls, int boundPort) {
        return (tls ? "https://" : "http://") + (host.contains(":") ? "[" + host + "]" : host) + ":" + boundPort;
    }
}
