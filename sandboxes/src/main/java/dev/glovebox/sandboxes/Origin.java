package dev.glovebox.sandboxes;

import dev.glovebox.gateway.CertificateAuthority;
import dev.glovebox.store.Base;
import dev.glovebox.store.Secret;
import dev.glovebox.store.Snapshot;
import org.jspecify.annotations.Nullable;

/**
 * What a session's root disk starts as.
 *
 * @param diskId null for an empty one
 * @param snapshotId if that disk is a snapshot's
 * @param spare if a guest has booted from it already
 */
record Origin(
        Base base,
        @Nullable String diskId,
        @Nullable String snapshotId,
        @Nullable Memory memory,
        @Nullable Spare spare) {
    /** A capture of a running sandbox, which has its disks too. */
    record Memory(String captureId, String sourceName, Secret agentKey, CertificateAuthority authority) {}

    Origin(Base base, @Nullable String diskId, @Nullable String snapshotId) {
        this(base, diskId, snapshotId, null, null);
    }

    Origin with(Spare booted) {
        return new Origin(base, diskId, snapshotId, null, booted);
    }

    static Origin of(Snapshot snapshot) {
        return new Origin(snapshot.base(), snapshot.id(), snapshot.id());
    }
}
