package dev.glovebox.machine.helper;

import dev.glovebox.machine.cgroups.Cgroup;
import dev.glovebox.machine.linux.Host;
import dev.glovebox.machine.linux.HostProcess;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Ends all that runs in a guest's cgroup. */
final class GuestProcesses {
    private static final Duration DEADLINE = Duration.ofMinutes(1);

    private GuestProcesses() {}

    static void end(@Nullable HostProcess runtime, Cgroup cgroup) throws IOException {
        if (runtime != null) {
            // First, because it may not have entered the cgroup yet.
            runtime.signal(HostProcess.SIGKILL);
            kill(cgroup);
            runtime.finish(DEADLINE);
        }
        if (!Host.await(DEADLINE, () -> kill(cgroup) == 0)) {
            throw new IOException("its processes do not end");
        }
        if (!Host.await(DEADLINE, cgroup::tryRemove)) {
            throw new IOException("its cgroup is still in use");
        }
    }

    /** Membership is read again once a process is held, so that a pid that was reused meanwhile is left alone. */
    static int kill(Cgroup cgroup) throws IOException {
        List<Integer> members = cgroup.processes();
        List<HostProcess> held = new ArrayList<>();
        try {
            for (int pid : members.subList(0, Math.min(members.size(), 64))) {
                HostProcess.find(pid).ifPresent(held::add);
            }
            Set<Integer> still = new HashSet<>(cgroup.processes());
            held.stream()
                    .filter(process -> still.contains(process.pid()))
                    .forEach(process -> process.signal(HostProcess.SIGKILL));
        } finally {
            held.forEach(HostProcess::close);
        }
        // On cgroups v1 a frozen process does not die.
        cgroup.setFrozen(false);
        return members.size();
    }
}
