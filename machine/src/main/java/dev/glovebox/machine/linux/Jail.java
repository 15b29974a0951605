package dev.glovebox.machine.linux;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/**
 * A root directory, built on a {@link Stage}, for a program that runs under a uid of its own with no way to gain
 * privileges. It holds only what is added.
 */
public final class Jail {
    public static final List<String> PROGRAMS = List.of("/usr", "/bin", "/sbin", "/lib", "/lib64");

    private static final int CHARACTER_DEVICE = 0020000;

    private final Path root;
    private final int uid;

    public Jail(Path root, int uid, long bytes) throws IOException {
        this.root = root;
        this.uid = uid;
        Mounts.mount("jail", root, "tmpfs", Mounts.NO_SETUID, "mode=755,size=" + bytes);
    }

    /** One with the host's programs and libraries, read-only. */
    public static Jail withPrograms(int uid) throws IOException {
        Jail jail = new Jail(Stage.ROOT.resolve("jail"), uid, 1 << 20);
        for (String name : PROGRAMS) {
            Path path = Path.of(name);
            if (Files.isSymbolicLink(path)) {
                Files.createSymbolicLink(jail.outside(name), Files.readSymbolicLink(path));
            } else if (Files.exists(path)) {
                jail.share(path, name);
            }
        }
        for (String device : List.of("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")) {
            jail.addDevice(device);
        }
        return jail;
    }

    public int uid() {
        return uid;
    }

    public void share(Path source, String target) throws IOException {
        Mounts.bind(source, outside(target), Mounts.READ_ONLY);
    }

    /** With the mounts beneath it, as /etc/resolv.conf, /etc/hosts and certificates are in a container. */
    public void shareTree(Path directory) throws IOException {
        Mounts.bindTree(directory, outside(directory.toString()));
    }

    /** Shares a file or directory for writing, which makes it the program's own. */
    public void give(Path source, String target) throws IOException {
        Libc.call("hand over " + source, "lchown", source, uid, uid);
        Mounts.bind(source, outside(target), Mounts.NO_EXECUTION);
    }

    public void addDevice(String device) throws IOException {
        Path node = outside(device);
        Files.createDirectories(requireNonNull(node.getParent()));
        Libc.call(
                "make " + device,
                "mknod",
                node,
                CHARACTER_DEVICE | 0600,
                Files.getAttribute(Path.of(device), "unix:rdev"));
        Libc.call("hand over " + device, "lchown", node, uid, uid);
    }

    public void mount(String target, String type, String options) throws IOException {
        Mounts.mount(type, outside(target), type, Mounts.NO_SETUID | Mounts.NO_DEVICES, options);
    }

    /** @param capabilities as setpriv names them; usually none */
    public List<String> confine(List<String> command, List<String> capabilities) {
        String kept = "-all" + capabilities.stream().map(name -> ",+" + name).collect(Collectors.joining());
        List<String> confined = new ArrayList<>(List.of(
                "chroot",
                root.toString(),
                "setpriv",
                "--reuid=" + uid,
                "--regid=" + uid,
                "--clear-groups",
                "--no-new-privs",
                "--bounding-set=" + kept,
                "--inh-caps=" + kept,
                "--ambient-caps=" + kept));
        confined.addAll(command);
        return confined;
    }

    private Path outside(String path) {
        return Path.of(root + path);
    }
}
