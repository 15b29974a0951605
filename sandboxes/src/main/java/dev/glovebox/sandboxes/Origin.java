package dev.glovebox.sandboxes;

import dev.glovebox.store.Base;
import dev.glovebox.store.Snapshot;
import org.jspecify.annotations.Nullable;

/**
 * What a session's root disk starts as.
 *
 * @param diskId null for an empty one
 * @param snapshotId if that disk is a snapshot's
 */
record Origin(Base base, @Nullable String diskId, @Nullable String snapshotId) {
    static Origin of(Snapshot snapshot) {
        return new Origin(snapshot.base(), snapshot.id(), snapshot.id());
    }
}
