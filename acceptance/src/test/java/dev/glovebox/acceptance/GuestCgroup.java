package dev.glovebox.acceptance;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** A running sandbox's cgroup, as the host sees it. */
final class GuestCgroup {
    private GuestCgroup() {}

    /** The one of these that it has, since cgroups v1 and v2 name them differently. */
    static Path file(Box box, String... names) {
        // Its exit code is ignored, since other groups may go while it looks.
        return new Shell()
                .run("find", "/sys/fs/cgroup", "-type", "d", "-name", box.id())
                .out()
                .lines()
                .flatMap(directory -> Stream.of(names).map(name -> Path.of(directory, name)))
                .filter(Files::exists)
                .findFirst()
                .orElseThrow();
    }
}
