package dev.glovebox.server;

import java.util.Map;

/**
 * The operator's own provider of tokens.
 *
 * @param keys a URL, a key set as JSON, or empty to ask the issuer
 * @param scopeClaim empty if every token has all of its project's rights
 * @param required the value that each of these claims must have, or include
 */
public record OidcSettings(
        String issuer,
        String audience,
        String keys,
        String teamClaim,
        String projectClaim,
        String scopeClaim,
        Map<String, String> required) {}
