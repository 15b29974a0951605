package dev.glovebox.machine.helper;

import dev.glovebox.machine.GuestSpec;
import dev.glovebox.machine.MachineException;
import dev.glovebox.machine.drivers.Fit;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Saves running guests' memory: to start clones from, or to take a guest off the host until it is wanted. */
final class Captures {
    private record Source(GuestSpec spec, @Nullable Fit fit) {}

    private final Guests guests;
    private final Disks disks;
    private final MemoryImages images;
    private final Map<String, Source> sources = new ConcurrentHashMap<>();

    Captures(Guests guests, Disks disks, MemoryImages images) {
        this.guests = guests;
        this.disks = disks;
        this.images = images;
    }

    /** The capture has its own copies of the disks, and lasts until it is deleted or this helper ends. */
    void capture(String guestId, String captureId) throws IOException, MachineException {
        Guest guest = guests.get(guestId);
        if (guest.spec().writtenDisks().count() > 1) {
            throw new IOException("it has a drive mounted for writing, which clones could not share");
        }
        Path image = image(captureId);
        images.write(image, guest, () -> guest.capture(image, () -> disks.copyOut(guest, image)));
        sources.put(captureId, new Source(guest.spec(), guest.fit()));
    }

    void startClone(String captureId, String guestId, String diskId) throws IOException, MachineException {
        Source captured = sources.get(captureId);
        if (captured == null) {
            throw new IOException("there is no such capture");
        }
        Path image = image(captureId);
        GuestSpec source = captured.spec();
        GuestSpec spec = new GuestSpec(
                guestId, diskId, null, source.imageId(), source.vcpus(), source.memory(), source.attachments());
        guests.start(spec, guest -> {
            guest.prepare(() -> disks.copyIn(image, guest));
            guest.launch(image, captured.fit());
        });
    }

    void delete(String captureId) throws IOException {
        sources.remove(captureId);
        MemoryImages.delete(image(captureId));
    }

    void deleteAll() throws IOException {
        for (String captureId : sources.keySet()) {
            delete(captureId);
        }
    }

    void pause(String guestId) throws IOException, MachineException {
        Guest guest = guests.get(guestId);
        if (guest.isPaused()) {
            return;
        }
        Path image = images.path(guestId);
        images.write(
                image,
                guest,
                () -> guest.pause(image, () -> {
                    images.settle(image);
                    return disks.force(guest);
                }));
        guests.release(guest);
    }

    /** Returns why it booted from its disks instead, if it did. After a refusal it is still paused. */
    Optional<String> wake(String guestId) throws IOException, MachineException {
        Guest guest = guests.get(guestId);
        if (!guest.isPaused()) {
            return Optional.empty();
        }
        disks.existing(guest.spec().diskId());
        guests.admit(guest);
        try {
            Optional<String> problem = guest.wake(images.path(guestId));
            guests.watch(guest);
            return problem;
        } finally {
            if (guest.isPaused()) {
                guests.release(guest);
            }
        }
    }

    private Path image(String captureId) throws IOException {
        return images.path("capture_" + Disks.checked(captureId));
    }
}
