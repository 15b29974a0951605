package dev.glovebox.machine.helper;

import dev.glovebox.machine.cgroups.Cgroups;
import dev.glovebox.machine.drivers.LinkNamespace;
import dev.glovebox.machine.linux.Descriptor;
import dev.glovebox.machine.linux.Mounts;
import dev.glovebox.machine.linux.Namespaces;
import dev.glovebox.machine.linux.Stage;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Tries the kernel features that sandboxes need, so that a server never starts on a host that lacks one. */
public final class HostChecks {
    private interface Attempt {
        void run() throws IOException;
    }

    private HostChecks() {}

    public static List<String> problems(@Nullable String cgroup) {
        List<String> problems = new ArrayList<>();
        check(problems, "cgroups", () -> Cgroups.requireControllers(cgroup));
        check(
                problems,
                "loop devices",
                () -> Descriptor.open(Path.of("/dev/loop-control"), Descriptor.READ_WRITE)
                        .close());
        check(
                problems,
                "network namespaces and nftables",
                () -> Stage.run(() -> {
                    try (Descriptor _ = Namespaces.unshareNetwork()) {
                        return LinkNamespace.createVeth(() -> true);
                    }
                }));
        for (String type : List.of("ext4", "overlay")) {
            check(problems, "the " + type + " filesystem", () -> Mounts.requireType(type));
        }
        return problems;
    }

    private static void check(List<String> problems, String feature, Attempt attempt) {
        try {
            attempt.run();
        } catch (IOException e) {
            problems.add(feature + ": " + e.getMessage());
        }
    }
}
