package dev.glovebox.store;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A disk that outlives the sandboxes that mount it. Its id names that disk.
 *
 * @param written whether the disk exists, as it does from the first writer on
 * @param sessionId of its writer, if it has one
 */
public record Drive(
        String id,
        Project project,
        String name,
        long maxBytes,
        boolean written,
        @Nullable String parentId,
        @Nullable String rootId,
        @Nullable String sessionId,
        @Nullable String sandboxName,
        Instant createdAt,
        Instant updatedAt) {}
