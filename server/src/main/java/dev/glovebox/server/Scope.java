package dev.glovebox.server;

import java.util.Locale;

/** What a token may do in its project. */
public enum Scope {
    /** See sandboxes, sessions, commands and their output. */
    READ,
    /** Create, change, resume, stop and delete sandboxes. */
    MANAGE,
    /** Run, signal and feed commands. */
    EXEC,
    /** Read and write files. */
    FILES;

    public String label() {
        return name().toLowerCase(Locale.ROOT);
    }
}
