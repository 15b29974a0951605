package dev.glovebox.store;

import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What is known of a token that was issued. The token itself is not stored.
 *
 * @param scopes empty for all of the project's rights
 * @param user the end user for whom all its runs are made, if it is one's
 */
public record Token(
        String id,
        Project project,
        String label,
        List<String> scopes,
        Instant createdAt,
        @Nullable Instant expiresAt,
        @Nullable Instant revokedAt,
        @Nullable String user) {
    public String status(Instant now) {
        return revokedAt != null ? "revoked" : expiresAt != null && !now.isBefore(expiresAt) ? "expired" : "active";
    }
}
