package dev.glovebox.acceptance;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/** What sandboxes take from the host, found the way an operator would look: in /proc and /sys. */
final class Traces {
    private Traces() {}

    /** Processes, mounts, namespaces, loop devices and cgroups, by name. */
    static Set<String> onHost() {
        return new TreeSet<>(new Shell().bash("""
                        ps -eo pid=,comm= | awk '$2 ~ /^(exe|runsc|qemu|firecracker|jailer)/ { print "process", $1, $2 }'
                        awk '{ print "mount", $5 }' /proc/self/mountinfo
                        { readlink /proc/[0-9]*/task/*/ns/{net,mnt} /proc/[0-9]*/fd/* || true; } | grep -E '^(net|mnt):'
                        losetup --noheadings --output NAME,BACK-FILE --raw
                        find /sys/fs/cgroup -type d -path '*/glovebox-*' || true
                        """).succeeded().lines().toList());
    }

    static void assertNothingAddedSince(Set<String> before) {
        Eventually.holds(() -> assertThat(onHost()).isSubsetOf(before));
    }

    /** The host processes of one session. */
    static List<Long> processesOf(String sessionId) {
        return new Shell()
                .bash("grep -ls " + sessionId + " /proc/[0-9]*/cgroup | cut -d/ -f3 || true")
                .succeeded()
                .lines()
                .map(Long::valueOf)
                .toList();
    }

    /** The process that is the session's kernel. */
    static long runtimeOf(String sessionId) {
        return processesOf(sessionId).stream()
                .filter(pid -> commandLine(pid).matches("(?s)(runsc-sandbox|qemu-system|/?firecracker).*"))
                .findFirst()
                .orElseThrow();
    }

    static String status(long pid, String field) throws IOException {
        return Files.readAllLines(Path.of("/proc/" + pid + "/status")).stream()
                .filter(line -> line.startsWith(field + ":"))
                .findFirst()
                .orElseThrow()
                .split("\\s+", -1)[1];
    }

    private static String commandLine(long pid) {
        try {
            return Files.readString(Path.of("/proc/" + pid + "/cmdline"));
        } catch (IOException gone) {
            return "";
        }
    }
}
