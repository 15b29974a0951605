package dev.glovebox.machine.cgroups;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** Finds this process's own control group, beneath which all of Glovebox's are made. */
public final class Cgroups {
    private static final String UNIFIED = "";
    private static final String DELEGATED = "+cpu +memory +pids";
    private static final String OWN_LEAF = "glovebox-server";

    private Cgroups() {}

    private static Cgroup own() throws IOException {
        return locate(
                Files.readAllLines(Path.of("/proc/self/cgroup")), Files.readAllLines(Path.of("/proc/self/mountinfo")));
    }

    public static void requireControllers() throws IOException {
        Cgroup own = own();
        List<String> needed = List.of("cpu", "memory", "pids");
        if (own.unified()
                && !List.of(Files.readString(own.file("cpu", "cgroup.controllers"))
                                .strip()
                                .split(" "))
                        .containsAll(needed)) {
            throw new IOException("the controllers " + needed + " are not all delegated to " + own.file("cpu", ""));
        }
        if (!Files.isWritable(own.file("memory", "cgroup.procs"))) {
            throw new IOException(own.file("memory", "") + " is read-only");
        }
        mustVacate(own);
    }

    /** Makes the group that holds all guests of one data directory. */
    public static Cgroup createParent(String name) throws IOException {
        Cgroup own = own();
        Cgroup parent = own.child(name);
        if (own.unified()) {
            vacate(own);
            own.write("cpu", "cgroup.subtree_control", DELEGATED);
        }
        parent.create();
        if (own.unified()) {
            parent.write("cpu", "cgroup.subtree_control", DELEGATED);
        }
        return parent;
    }

    /** In v2, only the root group can have both processes and limited children. */
    private static void vacate(Cgroup own) throws IOException {
        if (mustVacate(own)) {
            Cgroup leaf = own.child(OWN_LEAF);
            leaf.create();
            leaf.write("cpu", "cgroup.procs", ProcessHandle.current().pid());
        }
    }

    /** Throws if that would not be enough. */
    private static boolean mustVacate(Cgroup own) throws IOException {
        if (!own.unified() || !Files.exists(own.file("cpu", "cgroup.type"))) {
            return false;
        }
        long self = ProcessHandle.current().pid();
        if (own.processes().stream().anyMatch(pid -> pid != self)) {
            throw new IOException("cannot limit sandboxes: other processes share the cgroup " + own.file("cpu", "")
                    + ". Start Glovebox in a cgroup of its own, such as a systemd unit with Delegate=yes");
        }
        return true;
    }

    /** Takes the lines of /proc/self/cgroup and /proc/self/mountinfo. */
    static Cgroup locate(List<String> memberships, List<String> mounts) throws IOException {
        boolean unified = directory("memory", memberships, mounts).isEmpty();
        Map<String, String> directories = new TreeMap<>();
        for (String controller : Cgroup.CONTROLLERS) {
            directories.put(
                    controller,
                    directory(unified ? UNIFIED : controller, memberships, mounts)
                            .orElseThrow(() -> new IOException("cannot limit sandboxes: the cgroup controller '"
                                    + controller + "' is not mounted")));
        }
        return new Cgroup(unified, directories);
    }

    private static Optional<String> directory(String controller, List<String> memberships, List<String> mounts) {
        for (String membership : memberships) {
            String[] group = membership.split(":", 3);
            if (group.length < 3 || !List.of(group[1].split(",", -1)).contains(controller)) {
                continue;
            }
            for (String mount : mounts) {
                List<String> fields = List.of(mount.split(" ", -1));
                int separator = fields.indexOf("-");
                if (separator < 6 || fields.size() < separator + 4) {
                    continue;
                }
                boolean matches = controller.equals(UNIFIED)
                        ? fields.get(separator + 1).equals("cgroup2")
                        : fields.get(separator + 1).equals("cgroup")
                                && List.of(fields.get(separator + 3).split(",", -1))
                                        .contains(controller);
                Path root = Path.of(fields.get(3));
                if (matches && Path.of(group[2]).startsWith(root)) {
                    return Optional.of(Path.of(fields.get(4))
                            .resolve(root.relativize(Path.of(group[2])))
                            .toString());
                }
            }
        }
        return Optional.empty();
    }
}
