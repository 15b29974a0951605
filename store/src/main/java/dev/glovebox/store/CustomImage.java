package dev.glovebox.store;

import java.time.Instant;

/**
 * An OCI image, unpacked on a disk from which sandboxes' disks are copied.
 *
 * @param digest of its configuration
 * @param imported whether it came from an archive, and so cannot be got again
 */
public record CustomImage(
        Project project,
        String reference,
        String digest,
        String diskId,
        Base base,
        boolean imported,
        Instant checkedAt) {}
