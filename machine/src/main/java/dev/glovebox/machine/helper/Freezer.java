package dev.glovebox.machine.helper;

import dev.glovebox.machine.cgroups.Cgroup;
import java.io.IOException;
import java.util.EnumSet;
import java.util.Set;

/** Keeps a guest's cgroup frozen for as long as there is any reason to. It never waits for the guest's own lock. */
final class Freezer {
    enum Reason {
        IDLE,
        NO_ROOM
    }

    private final Set<Reason> reasons = EnumSet.noneOf(Reason.class);

    synchronized void set(Cgroup cgroup, Reason reason, boolean holds) throws IOException {
        if (holds ? reasons.add(reason) : reasons.remove(reason)) {
            cgroup.setFrozen(!reasons.isEmpty());
        }
    }

    /** Also if an earlier helper froze it. */
    synchronized void thaw(Cgroup cgroup) throws IOException {
        reasons.clear();
        cgroup.setFrozen(false);
    }

    synchronized boolean isFrozen() {
        return !reasons.isEmpty();
    }
}
