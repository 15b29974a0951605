package dev.glovebox.machine;

import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Collectors;

/** The images that Glovebox can build, under Vercel's names. */
public enum ImageName {
    UNIVERSAL("vercel/sandbox/universal", 24, false),
    NODE_22("vercel/sandbox/node:22", 22, false),
    NODE_24("vercel/sandbox/node:24", 24, false),
    NODE_26("vercel/sandbox/node:26", 26, false),
    PYTHON_3_14("vercel/sandbox/python:3.14", 0, true),
    RUNTIME_NODE_22("node22", 22, false),
    RUNTIME_NODE_24("node24", 24, false),
    RUNTIME_NODE_26("node26", 26, false),
    RUNTIME_PYTHON_3_13("python3.13", 0, false);

    private static final String MANAGED = "vercel/sandbox/";

    private final String reference;
    private final int node;
    private final boolean newerPython;

    ImageName(String reference, int node, boolean newerPython) {
        this.reference = reference;
        this.node = node;
        this.newerPython = newerPython;
    }

    public static Optional<ImageName> find(String reference) {
        try {
            return Optional.of(of(reference));
        } catch (IllegalArgumentException e) {
            return Optional.empty();
        }
    }

    /** Accepts a reference with or without {@code vercel/sandbox/} and {@code :latest}. */
    public static ImageName of(String reference) {
        String wanted = reference
                .toLowerCase(Locale.ROOT)
                .replaceFirst("^" + MANAGED, "")
                .replaceFirst(":latest$", "");
        return Arrays.stream(values())
                .filter(name -> name.shortName().equals(wanted))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException("there is no image '%s'; the images are %s"
                        .formatted(
                                reference,
                                Arrays.stream(values())
                                        .map(ImageName::shortName)
                                        .collect(Collectors.joining(", ")))));
    }

    public String reference() {
        return reference;
    }

    public String shortName() {
        return reference.replace(MANAGED, "");
    }

    /** Vercel's older runtimes have another user, home and working directory than its managed images. */
    public boolean isRuntime() {
        return !reference.startsWith(MANAGED);
    }

    /** Node's major version, or 0 for none. */
    public int node() {
        return node;
    }

    /** Whether Python 3.14 stands in front of Debian's. */
    public boolean newerPython() {
        return newerPython;
    }
}
