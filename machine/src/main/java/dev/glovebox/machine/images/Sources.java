package dev.glovebox.machine.images;

import java.util.Map;
import java.util.stream.Stream;

/**
 * Where images come from. An empty value means the usual place.
 *
 * @param securityMirror of Debian's security updates; if only the main archive has a mirror, they are beside that
 * @param micromamba the program's path; empty if there is none
 */
public record Sources(
        String debianMirror, String securityMirror, String nodeMirror, String pythonMirror, String micromamba) {
    private static final String DEBIAN = "http://deb.debian.org/debian";

    public Sources {
        if (!Stream.of(debianMirror, securityMirror).allMatch(url -> url.matches("|[a-z+]+:/[!-~]+"))) {
            throw new IllegalArgumentException("--debian-mirror and --debian-security-mirror must each be one URL");
        }
    }

    Map<String, String> variables() {
        return Map.of(
                "DEBIAN_MIRROR",
                aptSources(),
                "NODE_MIRROR",
                nodeMirror,
                "PYTHON_MIRROR",
                pythonMirror,
                "MICROMAMBA",
                micromamba);
    }

    /** What to add to the error of a build from Debian's archive. It does not quote a URL, which may have a password. */
    String advice() {
        return debianMirror.isEmpty() || !securityMirror.isEmpty()
                ? ""
                : ". Unless --debian-security-mirror names their mirror, security updates must be at the URL of --debian-mirror with -security added";
    }

    /** mmdebstrap adds the security suite only if it is given no mirror, but takes lines of sources.list for one. */
    private String aptSources() {
        if (debianMirror.isEmpty() && securityMirror.isEmpty()) {
            return "";
        }
        String main = debianMirror.isEmpty() ? DEBIAN : debianMirror.replaceFirst("/+$", "");
        String beside = main + (main.matches(".*://[^/]+") ? "/debian-security" : "-security");
        return "deb %s trixie main\ndeb %s trixie-security main"
                .formatted(main, securityMirror.isEmpty() ? beside : securityMirror);
    }
}
