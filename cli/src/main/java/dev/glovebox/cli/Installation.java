package dev.glovebox.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.glovebox.machine.DataSize;
import dev.glovebox.machine.helper.Unprivileged;
import dev.glovebox.machine.linux.Host;
import dev.glovebox.machine.protocol.Json;
import dev.glovebox.store.StoreSettings;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** Where this copy of Glovebox is, as its launcher script tells it. */
final class Installation {
    private Installation() {}

    static String launcher() {
        return property("glovebox.launcher");
    }

    /** What starts this program again: the launcher, or where there is none, Java with the same class path. */
    static List<String> selfCommand() {
        return System.getProperty("glovebox.launcher") != null
                ? List.of(launcher())
                : List.of(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-jar",
                        Path.of(System.getProperty("java.class.path"))
                                .toAbsolutePath()
                                .toString());
    }

    static Path agent() {
        return home().resolve("agent");
    }

    /** Found on the user's PATH, before sudo replaced that. Empty if there is none. */
    static String micromamba() {
        return System.getProperty("glovebox.micromamba", "");
    }

    /** That of whoever ran the launcher, before sudo. */
    static String userHome() {
        return System.getProperty("glovebox.user.home", System.getProperty("user.home"));
    }

    /** The directory above that of the user's {@code node}, where npm has its global settings. */
    static String npmPrefix() {
        return System.getProperty("glovebox.node", "").replaceFirst("/[^/]*/node$", "");
    }

    /** The launcher sets the property once it has made this process root, in a mount namespace of its own. */
    static void requireRoot() throws IOException {
        if (!Boolean.getBoolean("glovebox.privileged") || !Host.isRoot()) {
            throw new IOException("this command must be started through the glovebox script");
        }
        Host.resetUmask();
    }

    /** A class of ours, to run in a jail with the task on its standard input. */
    static Unprivileged jailed(
            Class<?> main, StoreSettings store, DataSize heap, boolean shortLived, Object task, boolean bindsLowPort)
            throws IOException {
        Path java = Path.of(System.getProperty("java.home")).toRealPath();
        List<String> command = List.of(
                java.resolve("bin/java").toString(),
                "@" + home().resolve("java.options"),
                "-XX:AOTCache=" + home().resolve("glovebox.aot"),
                "-Xmx" + heap.toMegabytes() + "m",
                "-XX:TieredStopAtLevel=" + (shortLived ? 1 : 4),
                "-XX:+ExitOnOutOfMemoryError",
                "-cp",
                home().resolve("glovebox.jar") + (store.usesExternal() ? ":" + home().resolve("lib/external/*") : ""),
                main.getName());
        return new Unprivileged(command, sharedWithJails(), new String(Json.write(task), UTF_8), bindsLowPort);
    }

    static List<Path> sharedWithJails() throws IOException {
        return List.of(Path.of(System.getProperty("java.home")).toRealPath(), home());
    }

    private static Path home() {
        return Path.of(property("glovebox.home"));
    }

    private static String property(String name) {
        return requireNonNull(System.getProperty(name), "start Glovebox through its glovebox script");
    }
}
