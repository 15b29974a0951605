package dev.glovebox.sandboxes;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A command to start: a program and its arguments, with no shell.
 *
 * @param directory relative to the sandbox's working directory; empty for that directory itself
 */
public record CommandRequest(
        String program,
        List<String> arguments,
        String directory,
        Map<String, String> environment,
        boolean asRoot,
        boolean withStdin,
        @Nullable Duration timeout) {
    /** What a command that may be preloaded prints when it waits only for its stdin: on stderr if it failed to load. */
    public static final String LOADED = "\0";
}
