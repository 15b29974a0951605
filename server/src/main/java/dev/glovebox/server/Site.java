package dev.glovebox.server;

import java.net.URI;
import org.jspecify.annotations.Nullable;

/**
 * How this server presents itself.
 *
 * @param publicUrl null if it is reached at the address that it listens on
 * @param identityIssuer null for that URL
 * @param privatePreviews whether every preview needs its token, whatever its sandbox says
 */
public record Site(
        String previewDomain,
        @Nullable URI publicUrl,
        @Nullable String identityIssuer,
        boolean privatePreviews,
        String region,
        Prices prices,
        boolean logsRequests) {
    public static final Site LOCAL = new Site("localhost", null, null, false, "iad1", Prices.USUAL, false);
}
