package dev.glovebox.machine.drivers;

import dev.glovebox.machine.DataSize;
import dev.glovebox.machine.GuestSpec;
import dev.glovebox.machine.Isolation;
import dev.glovebox.machine.cgroups.Cgroup;
import dev.glovebox.machine.linux.Descriptor;
import dev.glovebox.machine.linux.HostProcess;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** Starts guests behind one kind of boundary. Ending them is the same for all: their cgroup's processes are killed. */
public interface Driver {
    /** What a driver starts a guest from. The console is a file of bounded size. */
    record Launch(
            GuestSpec spec, Path disk, List<Path> attached, Cgroup cgroup, Descriptor console, Path stateDirectory) {}

    Isolation isolation();

    /** Does the slow work that the first guest on an image would otherwise wait for. */
    void prepare(String imageId) throws IOException;

    /** The host memory that the runtime may use beyond the guest's own. */
    DataSize memoryOverhead();

    /** The host threads that the runtime may have, for a guest with these limits. */
    long hostTasks(int vcpus, int guestProcesses);

    /**
     * Runs on a {@link Stage} in a new network namespace. Returns the process whose end is the guest's; it is in that
     * namespace, which nothing else holds.
     */
    HostProcess launch(Launch launch) throws IOException;
}
