package dev.glovebox.machine.helper;

import static java.util.Objects.requireNonNull;

import dev.glovebox.machine.GuestSpec;
import dev.glovebox.machine.GuestUsage;
import dev.glovebox.machine.Isolation;
import dev.glovebox.machine.cgroups.Cgroup;
import dev.glovebox.machine.drivers.Fit;
import dev.glovebox.machine.linux.Host;
import dev.glovebox.machine.linux.HostProcess;
import dev.glovebox.machine.protocol.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What a later helper needs to adopt a guest, or to finish clearing it away. It is saved before anything is made, and
 * again at each change. What may be null was not in the first records.
 *
 * @param fit as it was when the runtime started
 * @param earlier what its runtimes before this one have used
 */
record GuestRecord(
        int format,
        GuestSpec spec,
        Isolation isolation,
        String disk,
        @Nullable List<String> attached,
        Cgroup cgroup,
        String bootId,
        HostProcess.@Nullable Identity runtime,
        @Nullable Fit fit,
        @Nullable Phase phase,
        @Nullable GuestUsage earlier) {
    private static final int FORMAT = 1;
    private static final String FILE = "guest.json";

    /** Anything but running. */
    enum Phase {
        /** For a capture. A helper that finds it so lets it go on. */
        SUSPENDED,
        /** Its memory and disks are saved, and belong together. */
        PAUSED
    }

    static GuestRecord of(GuestSpec spec, Isolation isolation, Path disk, List<Path> attached, Cgroup cgroup)
            throws IOException {
        return new GuestRecord(
                FORMAT,
                spec,
                isolation,
                disk.toString(),
                attached.stream().map(Path::toString).toList(),
                cgroup,
                Host.bootId(),
                null,
                null,
                null,
                null);
    }

    /** Empty if the directory has no whole record: then nothing was made, or the host lost power. */
    static Optional<GuestRecord> load(Path directory) throws IOException {
        Path file = directory.resolve(FILE);
        if (!Files.exists(file) || Files.size(file) == 0) {
            return Optional.empty();
        }
        GuestRecord record = Json.load(file, GuestRecord.class);
        if (record.format != FORMAT) {
            throw new IOException(directory + " was written by a newer Glovebox");
        }
        return Optional.of(record);
    }

    void save(Path directory) throws IOException {
        Json.save(directory.resolve(FILE), this);
    }

    /** Makes the saved record survive a power loss. */
    static void force(Path directory) throws IOException {
        Host.force(directory.resolve(FILE));
        Host.force(directory);
        Host.force(requireNonNull(directory.getParent()));
    }

    /** For another runtime, which has not started yet. */
    GuestRecord anew(Isolation kind, Cgroup group) throws IOException {
        return new GuestRecord(format, spec, kind, disk, attached, group, Host.bootId(), null, null, null, earlier);
    }

    GuestRecord started(HostProcess.Identity process, Fit now) {
        return new GuestRecord(format, spec, isolation, disk, attached, cgroup, bootId, process, now, null, earlier);
    }

    GuestRecord in(@Nullable Phase next, @Nullable GuestUsage used) {
        return new GuestRecord(format, spec, isolation, disk, attached, cgroup, bootId, runtime, fit, next, used);
    }
}
