package dev.glovebox.machine.cgroups;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Chars;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CgroupsTest {
    @Test
    void findsTheOneDirectoryOfAUnifiedHost() throws IOException {
        Cgroup own = Cgroups.locate(
                List.of("0::/system.slice/a:b.service"),
                List.of("35 24 0:30 / /sys/fs/cgroup rw shared:9 - cgroup2 cgroup2 rw,nsdelegate"));
        assertThat(own.unified()).isTrue();
        assertThat(own.directories().values()).containsOnly("/sys/fs/cgroup/system.slice/a:b.service");
    }

    @Test
    void findsEachHierarchyOfAHybridHostEvenInAContainer() throws IOException {
        Cgroup own = Cgroups.locate(
                List.of(
                        "6:freezer:/",
                        "5:pids:/box",
                        "4:memory:/box/inner",
                        "3:cpuset:/",
                        "2:cpu,cpuacct:/box",
                        "0::/"),
                List.of(
                        "1 0 0:1 / /cg/unified rw - cgroup2 cgroup2 rw",
                        "2 0 0:2 / /cg/cpuset rw - cgroup cgroup rw,cpuset",
                        "3 0 0:3 /box /cg/cpu,cpuacct rw master:3 - cgroup cgroup rw,cpu,cpuacct",
                        "4 0 0:4 /box /cg/memory rw - cgroup cgroup rw,memory",
                        "5 0 0:5 / /cg/pids rw - cgroup cgroup rw,pids",
                        "6 0 0:6 / /cg/freezer rw - cgroup cgroup rw,freezer"));
        assertThat(own)
                .isEqualTo(new Cgroup(
                        false,
                        Map.of(
                                "cpu",
                                "/cg/cpu,cpuacct",
                                "cpuacct",
                                "/cg/cpu,cpuacct",
                                "freezer",
                                "/cg/freezer",
                                "memory",
                                "/cg/memory/inner",
                                "pids",
                                "/cg/pids/box")));
    }

    @Test
    void aNamedGroupTakesThePlaceOfItsOwnInEveryHierarchy() throws IOException {
        List<String> own = List.of("2:cpu,cpuacct:/a:b", "0::/system.slice/glovebox.service");
        assertThat(Cgroups.movedTo("/guests/", own)).containsExactly("2:cpu,cpuacct:/guests", "0::/guests");
        for (String wrong : List.of("guests", "/guests/../..")) {
            assertThatThrownBy(() -> Cgroups.movedTo(wrong, own)).hasMessageContaining("--cgroup must be");
        }
    }

    @Test
    void aContainerThatKubernetesWouldKillWholeLosesOneGuestAtATime(@TempDir Path container) throws IOException {
        // Plain files stand in for cgroups v2, which the test's host may not have.
        Path guests = Files.createDirectory(container.resolve("guests"));
        Files.writeString(container.resolve("memory.oom.group"), "1\n");
        Files.createFile(container.resolve("cgroup.subtree_control"));
        Files.createFile(guests.resolve("cgroup.subtree_control"));

        Cgroup parent = Cgroups.createParent(
                Cgroups.locate(List.of("0::/"), List.of("1 0 0:1 / " + container + " rw - cgroup2 cgroup2 rw")),
                "guests");
        assertThat(container.resolve("memory.oom.group")).hasContent("0");

        Files.writeString(guests.resolve("memory.events"), "max 0\noom 0\noom_kill 1\noom_group_kill 1\n");
        assertThat(parent.ranOutOfMemory()).isTrue();
        assertThat(parent.reachedMemoryLimit()).isFalse();
    }

    @Property(seed = "1")
    void failsClosedOnAnythingThatNamesNoController(
            @ForAll List<@Chars({':', '/', ' ', '-', '0', 'a', ','}) String> memberships,
            @ForAll List<@Chars({'/', ' ', '-', 'a'}) String> mounts) {
        assertThatThrownBy(() -> Cgroups.locate(memberships, mounts))
                .isInstanceOf(IOException.class)
                .hasMessageContaining("cannot limit sandboxes");
    }
}
