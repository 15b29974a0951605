package dev.glovebox.machine.images;

import java.util.Map;

/**
 * Where images come from. An empty value means the usual place.
 *
 * @param micromamba the program's path; empty if there is none
 */
public record Sources(String debianMirror, String nodeMirror, String pythonMirror, String micromamba) {
    Map<String, String> variables() {
        return Map.of(
                "DEBIAN_MIRROR",
                debianMirror,
                "NODE_MIRROR",
                nodeMirror,
                "PYTHON_MIRROR",
                pythonMirror,
                "MICROMAMBA",
                micromamba);
    }
}
