package dev.glovebox.machine.cgroups;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Finds the control group beneath which all of Glovebox's are made: the one that {@code named} gives, as /proc would, or
 * if that is null, this process's own.
 */
public final class Cgroups {
    private static final String UNIFIED = "";
    private static final String DELEGATED = "+cpu +memory +pids";
    private static final String OWN_LEAF = "glovebox-server";

    private Cgroups() {}

    private static Cgroup base(@Nullable String named) throws IOException {
        List<String> memberships = Files.readAllLines(Path.of("/proc/self/cgroup"));
        return locate(
                named == null ? memberships : movedTo(named, memberships),
                Files.readAllLines(Path.of("/proc/self/mountinfo")));
    }

    /** The same lines, for a process in that group of every hierarchy. */
    static List<String> movedTo(String group, List<String> memberships) throws IOException {
        Path path = Path.of(group);
        if (!path.isAbsolute() || !path.equals(path.normalize())) {
            throw new IOException("--cgroup must be a path as /proc/self/cgroup gives them, not '" + group + "'");
        }
        return memberships.stream()
                .map(line -> line.substring(0, line.indexOf('/')) + path)
                .toList();
    }

    public static void requireControllers(@Nullable String named) throws IOException {
        Cgroup base = base(named);
        if (!Files.isDirectory(base.file("memory", ""))) {
            throw new IOException("there is no cgroup " + base.file("memory", ""));
        }
        List<String> needed = List.of("cpu", "memory", "pids");
        if (base.unified()
                && !List.of(Files.readString(base.file("cpu", "cgroup.controllers"))
                                .strip()
                                .split(" "))
                        .containsAll(needed)) {
            throw new IOException("the controllers " + needed + " are not all delegated to " + base.file("cpu", ""));
        }
        if (!Files.isWritable(base.file("memory", "cgroup.procs"))) {
            throw new IOException(base.file("memory", "") + " is read-only");
        }
        mustVacate(base);
    }

    /** Makes the group that holds all guests of one data directory. */
    public static Cgroup createParent(@Nullable String named, String name) throws IOException {
        return createParent(base(named), name);
    }

    static Cgroup createParent(Cgroup base, String name) throws IOException {
        Cgroup parent = base.child(name);
        if (base.unified()) {
            vacate(base);
            // Kubernetes sets it on each container, where one guest's end would take the server and every other.
            base.setKilledTogether(false);
            base.write("cpu", "cgroup.subtree_control", DELEGATED);
        }
        parent.create();
        if (base.unified()) {
            parent.write("cpu", "cgroup.subtree_control", DELEGATED);
        }
        return parent;
    }

    /** In v2, only the root group can have both processes and limited children. */
    private static void vacate(Cgroup base) throws IOException {
        if (mustVacate(base)) {
            Cgroup leaf = base.child(OWN_LEAF);
            leaf.create();
            leaf.write("cpu", "cgroup.procs", ProcessHandle.current().pid());
        }
    }

    /** Throws if that would not be enough. */
    private static boolean mustVacate(Cgroup base) throws IOException {
        if (!base.unified() || !Files.exists(base.file("cpu", "cgroup.type"))) {
            return false;
        }
        long self = ProcessHandle.current().pid();
        List<Integer> members = base.processes();
        if (members.stream().anyMatch(pid -> pid != self)) {
            throw new IOException("cannot limit sandboxes: other processes share the cgroup " + base.file("cpu", "")
                    + ". Start Glovebox in a cgroup of its own, such as a systemd unit with Delegate=yes");
        }
        return !members.isEmpty();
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
