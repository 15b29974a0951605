package dev.glovebox.machine.helper;

import dev.glovebox.machine.DataSize;
import dev.glovebox.machine.GuestSpec;
import dev.glovebox.machine.MachineException;
import dev.glovebox.machine.drivers.Driver;
import dev.glovebox.machine.drivers.Fit;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.SequencedMap;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The memory of microVMs that have booted as far as they can without being anybody's: the agent waits for its key, and
 * has seen no writable disk. The first guest of each shape leaves one, and the later ones start from it.
 */
final class Templates {
    private static final String WAITING = "glovebox agent: waiting";
    private static final Duration BOOT_PATIENCE = Duration.ofMinutes(1);

    /** The fit tells the base image, and which other disks there are. */
    private record Shape(Fit fit, int vcpus, DataSize memory) {}

    private final Driver driver;
    private final MemoryImages images;
    private final int most;
    private final Set<Shape> beingMade = ConcurrentHashMap.newKeySet();
    /** Guarded by this. The least recently used comes first. */
    private final SequencedMap<Shape, Path> kept = new LinkedHashMap<>(16, 0.75f, true);

    Templates(Driver driver, MemoryImages images, int most) {
        this.driver = driver;
        this.images = images;
        this.most = driver.isolation().isMicroVm() ? most : 0;
    }

    /** A template only saves time, so a guest boots if anything is wrong with one. */
    void launch(Guest guest) throws IOException {
        if (most == 0) {
            guest.launch(null);
            return;
        }
        GuestSpec spec = guest.spec();
        Shape shape = new Shape(driver.fit(spec), spec.vcpus(), spec.memory());
        Path template = find(shape);
        if (template != null) {
            try {
                guest.launch(template);
                return;
            } catch (IOException e) {
                warn("start from", e.getMessage() + " " + guest.endRuntime());
                drop(shape);
            }
        }
        guest.launch(null);
        if (find(shape) == null && beingMade.add(shape)) {
            try {
                make(shape, guest);
            } finally {
                beingMade.remove(shape);
            }
        }
    }

    private void make(Shape shape, Guest guest) throws IOException {
        if (!guest.awaitConsole(WAITING, BOOT_PATIENCE)) {
            return;
        }
        Path image = images.path("template_" + UUID.randomUUID());
        try {
            images.write(image, guest, () -> guest.capture(image, () -> true));
        } catch (IOException | MachineException e) {
            warn("make", e.getMessage());
            return;
        }
        keep(shape, image);
    }

    private synchronized @Nullable Path find(Shape shape) {
        return kept.get(shape);
    }

    private synchronized void keep(Shape shape, Path image) throws IOException {
        drop(shape);
        kept.put(shape, image);
        if (kept.size() > most) {
            drop(kept.firstEntry().getKey());
        }
    }

    private synchronized void drop(Shape shape) throws IOException {
        Path image = kept.remove(shape);
        if (image != null) {
            MemoryImages.delete(image);
        }
    }

    private static void warn(String action, @Nullable String problem) {
        System.err.println("glovebox: cannot " + action + " a memory template, so microVMs boot: " + problem);
    }
}
