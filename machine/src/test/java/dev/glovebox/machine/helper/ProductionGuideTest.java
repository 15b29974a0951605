package dev.glovebox.machine.helper;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ProductionGuideTest {
    @TempDir
    Path root;

    @Test
    void aCarelessHostIsToldWhatToChange() throws IOException {
        write("sys/devices/system/cpu/smt/active", "1\n");
        write("sys/kernel/mm/ksm/run", "1\n");
        write("proc/swaps", "Filename Type\n/swap file\n");
        write("proc/cmdline", "ro console=ttyS0\n");
        write("sys/devices/system/cpu/vulnerabilities/mds", "Vulnerable: no microcode\n");
        write("sys/devices/system/cpu/vulnerabilities/meltdown", "Not affected\n");

        assertThat(unmet()).containsOnlyKeys("SMT", "KSM", "swap", "CPU", "console", "cgroups", "start-up", "timers");
        assertThat(unmet().get("CPU")).contains("mds").doesNotContain("meltdown");
    }

    @Test
    void aHostThatFollowsTheGuideHasNothingToChange() throws IOException {
        write("sys/devices/system/cpu/smt/active", "0\n");
        write("proc/swaps", "Filename Type\n");
        write("proc/cmdline", "ro console=ttyS0 quiet\n");
        write("sys/devices/system/cpu/vulnerabilities/mds", "Mitigation: Clear CPU buffers\n");
        write("sys/fs/cgroup/cgroup.controllers", "cpu memory pids\n");
        write("proc/self/mounts", "cgroup2 /sys/fs/cgroup cgroup2 rw,favordynmods 0 0\n");
        write("sys/module/kvm/parameters/min_timer_period_us", "500\n");

        assertThat(unmet()).isEmpty();
    }

    private Map<String, String> unmet() throws IOException {
        return new ProductionGuide(root)
                .points().stream()
                        .filter(point -> Objects.equals(point.met(), false))
                        .collect(Collectors.toMap(ProductionGuide.Point::name, ProductionGuide.Point::text));
    }

    private void write(String path, String text) throws IOException {
        Files.createDirectories(root.resolve(path).getParent());
        Files.writeString(root.resolve(path), text);
    }
}
