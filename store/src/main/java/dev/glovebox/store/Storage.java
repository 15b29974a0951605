package dev.glovebox.store;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How a sandbox's snapshots are kept, and which drives it mounts. It is stored as JSON.
 *
 * @param snapshotLifetimeMillis 0 for ever; null for the default
 */
public record Storage(
        @Nullable Long snapshotLifetimeMillis, @Nullable KeepLast keepLast, List<Mount> mounts) {
    public static final Storage DEFAULT = new Storage(null, null, List.of());

    /** @param lifetimeMillis of those that are kept; null for the sandbox's */
    public record KeepLast(int count, @Nullable Long lifetimeMillis, boolean deleteEvicted) {}

    public record Mount(String path, String drive, boolean frozen) {}
}
