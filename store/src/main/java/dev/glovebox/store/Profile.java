package dev.glovebox.store;

import java.util.Map;

/** How commands run in a system that is not a built-in image. It is stored as JSON. */
public record Profile(String user, int uid, int gid, String home, String directory, Map<String, String> environment) {
    private static final int ENTRY_BYTES = 128;

    long heapBytes() {
        return environment.entrySet().stream()
                .mapToLong(variable -> ENTRY_BYTES
                        + 2L * (variable.getKey().length() + variable.getValue().length()))
                .sum();
    }
}
