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
import org.jspecify.annotations.Nullable;

/**
 * Starts guests behind one kind of boundary, and saves their memory. Ending them is the same for all: their cgroup's
 * processes are killed.
 */
public interface Driver {
    /**
     * Where a guest's runtime keeps things.
     *
     * @param memory a file in the disk pool that the driver may make, and that goes when the runtime does
     */
    record Places(Path stateDirectory, Path memory) {}

    /**
     * What a driver starts a guest from. The console is a file of bounded size.
     *
     * @param image a directory that {@link #save} filled; null to boot
     */
    record Launch(
            GuestSpec spec,
            Path disk,
            List<Path> attached,
            Cgroup cgroup,
            Descriptor console,
            Places places,
            Fit fit,
            @Nullable Path image) {}

    Isolation isolation();

    /** Does the slow work that the first guest on an image would otherwise wait for. */
    void prepare(String imageId) throws IOException;

    /** The host memory that the runtime may use beyond the guest's own. */
    DataSize memoryOverhead();

    /** The host threads that the runtime may have, for a guest with these limits. */
    long hostTasks(int vcpus, int guestProcesses);

    /**
     * Runs on a {@link Stage} in a new network namespace. Returns the process whose end is the guest's; it is in that
     * namespace, which nothing else holds. The image is not needed afterwards.
     */
    HostProcess launch(Launch launch) throws IOException;

    /** Where on its stage {@link #launch} has mounted the disks that the guest writes, if the host mounts them. */
    default List<Path> mountPoints(GuestSpec spec) {
        return List.of();
    }

    /** What a guest that started now would depend on. Its saved memory is of use only while that stays the same. */
    Fit fit(GuestSpec spec) throws IOException;

    /**
     * The same for a guest that is restored, with whichever of its earlier parts the driver has kept.
     *
     * @param saved what its memory was saved with; null if nothing is known
     */
    default Fit fit(GuestSpec spec, @Nullable Fit saved) throws IOException {
        return fit(spec);
    }

    /** Afterwards the guest runs no code, and has no write in progress. */
    void suspend(HostProcess runtime, Places places) throws IOException;

    /** Saves a suspended guest, but for its disks, in an empty directory of the disk pool. It stays suspended. */
    void save(HostProcess runtime, Places places, Path image) throws IOException;

    /** Ends a suspension. */
    void proceed(HostProcess runtime, Places places) throws IOException;
}
