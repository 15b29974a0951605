package dev.glovebox.machine.helper;

import dev.glovebox.machine.Isolation;
import dev.glovebox.machine.disks.DiskPool;
import dev.glovebox.machine.drivers.Drivers;
import dev.glovebox.machine.linux.Host;
import dev.glovebox.machine.protocol.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The isolation that a data directory is served with. Its disks open only under the kind of kernel that wrote them, so
 * the isolation changes only when the operator names another.
 */
public record Boundary(DataDirectory data) {
    private static final String FILE = "isolation.json";

    /** @param requested null for the one that it has had, or else the strongest that works */
    public Drivers.Choice choose(Drivers drivers, @Nullable Isolation requested) throws IOException {
        if (requested != null) {
            return drivers.choose(requested);
        }
        Isolation recorded = recorded().orElse(null);
        if (recorded == null) {
            return chooseForDisks(drivers);
        }
        Optional<String> problem = recorded == Isolation.QEMU_EMULATED
                ? Optional.of("emulation is never chosen automatically")
                : Optional.empty();
        // A probe that failed on a busy host gets a second try.
        if (recorded.needsKvm() && drivers.problem(recorded, false).isPresent()) {
            problem = drivers.problem(recorded, true);
        }
        if (problem.isPresent()) {
            throw refusal("is served with --isolation " + recorded.label(), problem.get());
        }
        return new Drivers.Choice(recorded, "the data directory has been served with it");
    }

    /** For the server that has the directory. */
    public void record(Isolation isolation) throws IOException {
        if (!recorded().equals(Optional.of(isolation))) {
            Json.save(file(), isolation);
            Host.force(file());
        }
    }

    /** A directory that was restored or upgraded has no record, but its disks are named for their kind of kernel. */
    private Drivers.Choice chooseForDisks(Drivers drivers) throws IOException {
        Optional<DiskPool.Writer> writer = Optional.empty();
        if (Files.exists(data.machine().resolve("disks"))) {
            try (DiskPool pool = DiskPool.open(data.machine(), null)) {
                writer = pool.lastWriter();
            }
        }
        if (writer.equals(Optional.of(DiskPool.Writer.HOST))) {
            return new Drivers.Choice(Isolation.GVISOR, "the data directory's disks were written under it");
        }
        Drivers.Choice strongest = drivers.choose(null);
        if (writer.isPresent() && !strongest.isolation().isMicroVm()) {
            throw refusal("has disks that were written under a microVM", strongest.reason());
        }
        return strongest;
    }

    private Optional<Isolation> recorded() throws IOException {
        return Files.exists(file()) && Files.size(file()) > 0
                ? Optional.of(Json.load(file(), Isolation.class))
                : Optional.empty();
    }

    private Path file() throws IOException {
        return data.machine().resolve(FILE);
    }

    private IOException refusal(String history, String problem) {
        return new IOException(
                "the data directory %s %s, but %s. Mend that, or name a boundary with --isolation; disks open only under the kind of kernel that wrote them"
                        .formatted(data.path(), history, problem));
    }
}
