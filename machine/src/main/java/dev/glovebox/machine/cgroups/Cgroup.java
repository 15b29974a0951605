package dev.glovebox.machine.cgroups;

import static java.util.Objects.requireNonNull;

import dev.glovebox.machine.DataSize;
import dev.glovebox.machine.linux.Host;
import dev.glovebox.machine.linux.OomScore;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * One control group, on cgroups v1 (a directory in each controller's hierarchy) or v2 (the same directory for all).
 *
 * @param directories by controller
 */
public record Cgroup(boolean unified, Map<String, String> directories) {
    static final List<String> CONTROLLERS = List.of("cpu", "cpuacct", "freezer", "memory", "pids");

    private static final int CPU_PERIOD_MICROS = 100_000;
    /** The higher score is for a container whose own is above the usual one, and cannot be lowered. */
    private static final String JOIN_THEN_EXECUTE =
            "while [ \"$1\" != -- ]; do echo 0 > \"$1\"; shift; done; shift; score=/proc/self/oom_score_adj; echo %d 2>&- > $score || echo %d > $score; exec \"$@\""
                    .formatted(OomScore.GUEST.adjustment(), OomScore.FIRST_GUEST.adjustment());

    public Cgroup child(String name) {
        Map<String, String> children = new TreeMap<>(directories);
        children.replaceAll((_, directory) -> directory + "/" + name);
        return new Cgroup(unified, children);
    }

    public Cgroup parent() {
        return child("..");
    }

    public void create() throws IOException {
        for (Path directory : distinct()) {
            Files.createDirectories(directory);
        }
    }

    public void limitCpus(int count) throws IOException {
        long quota = (long) count * CPU_PERIOD_MICROS;
        if (unified) {
            write("cpu", "cpu.max", quota + " " + CPU_PERIOD_MICROS);
        } else {
            write("cpu", "cpu.cfs_period_us", CPU_PERIOD_MICROS);
            write("cpu", "cpu.cfs_quota_us", Math.min(quota, inheritedQuota()));
        }
    }

    /** Gives it that many times less than the usual weight. */
    public void divideCpuWeight(int divisor) throws IOException {
        if (unified) {
            write("cpu", "cpu.weight", Math.max(1, 100 / divisor));
        } else {
            write("cpu", "cpu.shares", Math.max(2, 1024 / divisor));
        }
    }

    /** v1 refuses a quota above an ancestor's. */
    private long inheritedQuota() throws IOException {
        long least = Long.MAX_VALUE;
        for (Path above = file("cpu", "..");
                Files.exists(above.resolve("cpu.cfs_quota_us"));
                above = above.resolve("..")) {
            long quota = Host.number(above.resolve("cpu.cfs_quota_us"), "");
            if (quota > 0) {
                least = Math.min(
                        least, quota * CPU_PERIOD_MICROS / Host.number(above.resolve("cpu.cfs_period_us"), ""));
            }
        }
        return least;
    }

    /** Swap gives nothing on top. */
    public void limitMemory(DataSize size) throws IOException {
        String swap = unified ? "memory.swap.max" : "memory.memsw.limit_in_bytes";
        boolean countsSwap = Files.exists(file("memory", swap));
        if (countsSwap && !unified) {
            write("memory", swap, -1);
        }
        write("memory", unified ? "memory.max" : "memory.limit_in_bytes", size.bytes());
        if (countsSwap) {
            write("memory", swap, unified ? 0 : size.bytes());
        } else if (!unified) {
            write("memory", "memory.swappiness", 0);
        } else if (Host.number(Path.of("/proc/meminfo"), "SwapTotal:") > 0) {
            throw new IOException("cannot limit memory: this host has swap, and its kernel does not account for it");
        }
    }

    /** Whether the kernel kills all that is beneath it when it kills one process for memory. v1 and the root never do. */
    public void setKilledTogether(boolean together) throws IOException {
        Path setting = file("memory", "memory.oom.group");
        if (Files.exists(setting) && (Host.number(setting, "") == 1) != together) {
            write("memory", "memory.oom.group", together ? 1 : 0);
        }
    }

    public void limitTasks(long count) throws IOException {
        write("pids", "pids.max", count);
    }

    /** Does nothing to a group that is gone, or that a release which had no use for the freezer made. */
    public void setFrozen(boolean frozen) throws IOException {
        if (directories.containsKey("freezer") && Files.exists(file("freezer", ""))) {
            write(
                    "freezer",
                    unified ? "cgroup.freeze" : "freezer.state",
                    unified ? (frozen ? "1" : "0") : (frozen ? "FROZEN" : "THAWED"));
        }
    }

    /** A command line that enters this group, then becomes the command. */
    public List<String> entering(List<String> command) {
        List<String> line = new ArrayList<>(List.of("sh", "-ec", JOIN_THEN_EXECUTE, "sh"));
        // A thread that moves itself through `tasks` avoids the host-wide lock that cgroup.procs takes.
        distinct()
                .forEach(directory -> line.add(
                        directory.resolve(unified ? "cgroup.procs" : "tasks").toString()));
        line.add("--");
        line.addAll(command);
        return line;
    }

    public boolean exists() {
        return distinct().stream().allMatch(Files::exists);
    }

    public List<Integer> processes() throws IOException {
        return numbers(file("pids", "cgroup.procs"));
    }

    public List<Integer> threads() throws IOException {
        return numbers(file("pids", unified ? "cgroup.threads" : "tasks"));
    }

    public long cpuMillis() throws IOException {
        return unified
                ? Host.number(file("cpu", "cpu.stat"), "usage_usec") / 1000
                : Host.number(file("cpuacct", "cpuacct.usage"), "") / 1_000_000;
    }

    public long memoryBytes() throws IOException {
        return Host.number(file("memory", unified ? "memory.current" : "memory.usage_in_bytes"), "");
    }

    /** What it and the groups beneath it have written that is still in the host's cache. */
    public long unwrittenBytes() throws IOException {
        Path statistics = file("memory", "memory.stat");
        return Host.number(statistics, unified ? "file_dirty " : "total_dirty ")
                + Host.number(statistics, unified ? "file_writeback " : "total_writeback ");
    }

    public long memoryLimit() throws IOException {
        return Host.number(file("memory", unified ? "memory.max" : "memory.limit_in_bytes"), "");
    }

    public long tasks() throws IOException {
        return Host.number(file("pids", "pids.current"), "");
    }

    /** From 0 to 1. */
    public double usedPartOfTasks() throws IOException {
        long limit = Host.number(file("pids", "pids.max"), "");
        return limit == 0 ? 0 : (double) tasks() / limit;
    }

    /** Whether it was its own limit for which it {@link #ranOutOfMemory}, and not that of the host or of a group above. */
    public boolean reachedMemoryLimit() throws IOException {
        return unified
                ? Host.number(file("memory", "memory.events"), "oom ") > 0
                : Host.number(file("memory", "memory.max_usage_in_bytes"), "") > memoryLimit() / 100 * 99;
    }

    public boolean ranOutOfMemory() throws IOException {
        return Host.number(file("memory", unified ? "memory.events" : "memory.oom_control"), "oom_kill ") > 0;
    }

    public boolean ranOutOfTasks() throws IOException {
        return Host.number(file("pids", "pids.events"), "max ") > 0;
    }

    /** Returns whether it is gone; it stays while it has processes or children. */
    public boolean tryRemove() {
        distinct().forEach(directory -> directory.toFile().delete());
        return distinct().stream().noneMatch(Files::exists);
    }

    void write(String controller, String name, Object value) throws IOException {
        Path file = file(controller, name);
        try {
            Files.writeString(file, value.toString(), StandardOpenOption.WRITE);
        } catch (IOException e) {
            throw new IOException("cannot write '%s' to %s: %s".formatted(value, file, e.getMessage()), e);
        }
    }

    Path file(String controller, String name) {
        return Path.of(requireNonNull(directories.get(controller)), name);
    }

    private List<Path> distinct() {
        return directories.values().stream().distinct().map(Path::of).toList();
    }

    private static List<Integer> numbers(Path file) throws IOException {
        return Files.exists(file)
                ? Files.readAllLines(file).stream().map(Integer::valueOf).toList()
                : List.of();
    }
}
