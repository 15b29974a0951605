package dev.glovebox.server;

import dev.glovebox.store.Token;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * What let a caller in, and has to stay valid for as long as the caller keeps a request or a terminal open.
 *
 * @param signInId the console's sign-in, if the caller is a browser
 */
record Grant(
        String tokenId,
        @Nullable Instant expiresAt,
        @Nullable String signInId) {
    static Grant of(Token token, @Nullable String signInId) {
        return new Grant(token.id(), token.expiresAt(), signInId);
    }

    /** For work that ends by itself, such as a command that takes longer than its CI job's token lives. */
    Grant withoutExpiry() {
        return new Grant(tokenId, null, signInId);
    }
}
