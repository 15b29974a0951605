package dev.glovebox.sandboxes;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.glovebox.machine.Image;
import dev.glovebox.machine.ImageName;
import dev.glovebox.machine.Machine;
import dev.glovebox.machine.MachineException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.LoggerFactory;

/** Lets all who want an image wait for one request to the helper, so that a build never holds up its other work. */
final class ImagePreparation {
    private final Machine machine;
    private final SavedDisks disks;
    private final Map<Optional<ImageName>, CompletableFuture<Image>> inProgress = new ConcurrentHashMap<>();

    private final Map<String, Image> described = new ConcurrentHashMap<>();

    ImagePreparation(Machine machine, SavedDisks disks) {
        this.disks = disks;
        this.machine = machine;
    }

    Image prepareScratch() {
        return prepare(Optional.empty());
    }

    Image prepare(ImageName name) {
        return prepare(Optional.of(name));
    }

    /** Describing a build takes it into the data directory, if it is still only in the cache. */
    void keep(List<String> imageIds) {
        for (String imageId : imageIds) {
            try {
                describe(imageId);
            } catch (MachineException e) {
                LoggerFactory.getLogger(ImagePreparation.class)
                        .warn("sandboxes and snapshots on {} cannot start: {}", imageId, e.getMessage());
            }
        }
    }

    /** A build never changes. */
    Image describe(String imageId) throws MachineException {
        Image image = described.get(imageId);
        if (image == null) {
            disks.fetchImage(imageId);
            image = machine.describeImage(imageId);
            described.put(imageId, image);
        }
        return image;
    }

    private Image prepare(Optional<ImageName> name) {
        CompletableFuture<Image> own = new CompletableFuture<>();
        CompletableFuture<Image> earlier = inProgress.putIfAbsent(name, own);
        if (earlier == null) {
            try {
                own.complete(machine.prepareImage(name.orElse(null)));
            } catch (MachineException | RuntimeException e) {
                own.completeExceptionally(e);
            } finally {
                inProgress.remove(name);
            }
        }
        try {
            return requireNonNullElse(earlier, own).join();
        } catch (CompletionException e) {
            throw new ApiException(
                    ErrorCode.SANDBOX_START_FAILED,
                    String.valueOf(requireNonNull(e.getCause()).getMessage()),
                    e);
        }
    }
}
