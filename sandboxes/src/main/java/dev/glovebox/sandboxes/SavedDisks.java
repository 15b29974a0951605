package dev.glovebox.sandboxes;

import dev.glovebox.machine.Image;
import dev.glovebox.machine.MachineException;
import dev.glovebox.sandboxes.disks.DiskStore;
import dev.glovebox.sandboxes.fleet.Fleet;
import dev.glovebox.store.Base;
import dev.glovebox.store.Project;
import dev.glovebox.store.StoreUnavailableException;
import java.io.IOException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** The {@link DiskStore} as the lifecycle needs it: a save that fails counts as an outage, to be waited out. */
record SavedDisks(DiskStore store, Fleet fleet) {
    /** @param base null for a drive */
    void save(Project project, String diskId, @Nullable Base base) throws MachineException {
        try {
            if (base != null) {
                saveImage(base.imageId());
            }
            store.save(project, diskId);
        } catch (IOException e) {
            throw new StoreUnavailableException("cannot save the files yet: " + e.getMessage(), e);
        }
    }

    /** For a disk that is about to be made and saved. */
    void expect(String diskId) {
        try {
            store.expect(diskId);
        } catch (IOException e) {
            throw new StoreUnavailableException("cannot save the files yet: " + e.getMessage(), e);
        }
    }

    /** @param diskId null for none */
    DiskStore.Hold fetch(@Nullable String diskId) throws MachineException {
        try {
            return diskId == null ? () -> {} : store.fetch(diskId);
        } catch (IOException e) {
            throw failure("its files", e);
        }
    }

    void fetchImage(String imageId) throws MachineException {
        try {
            store.fetchImage(imageId);
        } catch (IOException e) {
            throw failure("its base image", e);
        }
    }

    /** If this fails, the first save that needs the image says why. */
    void saveImageEarly(Image image) {
        try {
            saveImage(image.id());
        } catch (IOException | MachineException | ApiException | StoreUnavailableException e) {
            LoggerFactory.getLogger(SavedDisks.class)
                    .warn("cannot save the image {} yet: {}", image.id(), e.getMessage());
        }
    }

    /** Nodes that start together would each send the whole of it. */
    void saveImage(String imageId) throws IOException, MachineException {
        if (!fleet.isAlone() && !store.renewImage(imageId)) {
            try (var _ = fleet.claim("image " + imageId)) {
                store.saveImage(imageId);
            }
        }
    }

    private static MachineException failure(String what, IOException cause) {
        Optional<StoreUnavailableException> outage = StoreUnavailableException.behind(cause);
        if (outage.isPresent()) {
            throw outage.get();
        }
        return new MachineException(MachineException.Kind.FAILED, "cannot fetch " + what + ": " + cause.getMessage());
    }
}
