package dev.glovebox.cli;

import static java.util.Objects.requireNonNullElse;

import dev.glovebox.server.Oidc;
import dev.glovebox.server.OidcSettings;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The settings that let the operator's own provider issue tokens. */
final class OidcOptions {
    @Option(names = "--oidc-issuer", paramLabel = "URL", description = "Take this provider's tokens too.")
    @Nullable
    String issuer;

    @Option(
            names = "--oidc-jwks",
            paramLabel = "URL|FILE",
            description = "Its keys. Default: as the issuer publishes them.")
    String keys = "";

    @Option(names = "--oidc-audience", paramLabel = "TEXT", description = "What their aud must be. Default: glovebox.")
    String audience = "glovebox";

    @Option(names = "--oidc-team-claim", paramLabel = "CLAIM", description = "Default: owner_id.")
    String teamClaim = "owner_id";

    @Option(names = "--oidc-project-claim", paramLabel = "CLAIM", description = "Default: project_id.")
    String projectClaim = "project_id";

    @Option(
            names = "--oidc-scope-claim",
            paramLabel = "CLAIM",
            description = "The claim with their scopes. Default: they have all of the project's rights.")
    String scopeClaim = "";

    @Option(
            names = "--oidc-require",
            paramLabel = "CLAIM=VALUE",
            split = "\n",
            splitSynopsisLabel = "",
            description = "A value that a claim must have, or include. Repeatable.")
    @Nullable
    List<String> required;

    @Nullable
    OidcSettings settings() throws IOException {
        if (issuer == null) {
            if (!keys.isEmpty() || required != null || !scopeClaim.isEmpty()) {
                throw new IllegalArgumentException("the other --oidc flags need --oidc-issuer");
            }
            return null;
        }
        boolean inFile = !keys.isEmpty() && !keys.contains("://");
        if (!isSafe(issuer) || (keys.contains("://") && !isSafe(keys))) {
            throw new IllegalArgumentException(
                    "--oidc-issuer and --oidc-jwks must be https URLs with a host name, unless they are on this machine");
        }
        String source = inFile ? TextFiles.read(Path.of(keys)).strip() : keys;
        if (inFile && !source.startsWith("{")) {
            throw new IOException("--oidc-jwks " + keys + " is not a key set");
        }
        Map<String, String> claims = new HashMap<>();
        for (String pair : requireNonNullElse(required, List.<String>of())) {
            String[] parts = pair.split("=", 2);
            if (parts.length < 2 || claims.put(parts[0].strip(), parts[1].strip()) != null) {
                throw new IllegalArgumentException("--oidc-require takes CLAIM=VALUE, once for each claim");
            }
        }
        return new OidcSettings(issuer, audience, source, teamClaim, projectClaim, scopeClaim, claims);
    }

    private static boolean isSafe(String url) {
        return Oidc.isLocal(url) || url.matches("https://[\\w.-]*[A-Za-z][\\w.-]*(:\\d{1,5})?(/[\\w./?&=%:~+-]*)?");
    }
}
