package dev.glovebox.sandboxes;

import static java.util.Objects.requireNonNull;

import dev.glovebox.gateway.policy.Action;
import dev.glovebox.gateway.policy.Cidr;
import dev.glovebox.gateway.policy.DomainPattern;
import dev.glovebox.gateway.policy.Header;
import dev.glovebox.gateway.policy.HostNames;
import dev.glovebox.gateway.policy.NetworkPolicy;
import dev.glovebox.gateway.policy.RequestMatch;
import dev.glovebox.gateway.policy.Rule;
import dev.glovebox.sandboxes.agent.GuestError;
import dev.glovebox.sandboxes.audit.AuditTrail;
import dev.glovebox.store.Secret;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Files that a new sandbox fetches for itself.
 *
 * @param url with no credentials in it
 * @param depth 0 for the whole history
 * @param revision empty for the default branch
 * @param login user:password in base64
 */
public record Source(
        boolean git,
        URI url,
        int depth,
        String revision,
        @Nullable Secret login) {
    private static final Duration PATIENCE = Duration.ofMinutes(4);

    /** While it is fetched, its host is allowed on top of the sandbox's policy, and gets the login from the gateway. */
    NetworkPolicy policyOver(NetworkPolicy policy) {
        List<DomainPattern> domains = new ArrayList<>(
                policy.mode() == NetworkPolicy.Mode.ALLOW_ALL ? List.of(DomainPattern.parse("*")) : policy.domains());
        List<Cidr> ranges = new ArrayList<>(isBrokered() ? List.of() : policy.allowedRanges());
        List<Rule> rules = new ArrayList<>(policy.rules());
        if (HostNames.normal(url.getHost()).isEmpty()) {
            ranges.add(Cidr.parse(url.getHost()));
        } else {
            domains.add(DomainPattern.parse(url.getHost()));
        }
        if (isBrokered()) {
            rules.addFirst(new Rule(
                    DomainPattern.parse(url.getHost()),
                    RequestMatch.ANY,
                    new Action.Transform(List.of(new Header("Authorization", authorization())))));
        }
        return NetworkPolicy.custom(domains, ranges, policy.deniedRanges(), rules);
    }

    void fetch(Node node, LiveSession live) throws IOException {
        Map<String, String> variables = new HashMap<>(GuestTrust.VARIABLES);
        variables.putAll(
                Map.of("PATH", live.image().path(), "HOME", live.image().home(), "GIT_TERMINAL_PROMPT", "0"));
        if (login != null && !isBrokered()) {
            // In the memory of this one command, and for this one URL.
            variables.putAll(Map.of(
                    "GIT_CONFIG_COUNT",
                    "1",
                    "GIT_CONFIG_KEY_0",
                    "http." + url + ".extraHeader",
                    "GIT_CONFIG_VALUE_0",
                    "Authorization: " + authorization()));
        }
        String place = url.getScheme() + "://" + url.getRawAuthority() + url.getRawPath();
        live.trail().allowed(AuditTrail.Kind.FILE, "fetches " + place);
        List<String> line = List.of(
                "sh",
                "-c",
                GuestProgram.resource("fetch-source.sh"),
                "source",
                git ? "git" : "tarball",
                url.toString(),
                depth == 0 ? "" : Integer.toString(depth),
                revision);
        String problem;
        try {
            GuestProgram.Result result = new GuestProgram(
                            live.user(), live.image().directory(), line, variables)
                    .run(node, live.agent(), null, OutputStream.nullOutputStream(), PATIENCE);
            if (result.exitCode() == 0) {
                return;
            }
            problem = result.errors()
                    + live.trail()
                            .lastDenial()
                            .map(denial -> "; the gateway refused " + denial)
                            .orElse("");
        } catch (GuestError e) {
            problem = "the image needs sh, and " + (git ? "git" : "curl and tar") + ": " + e.getMessage();
        }
        throw new ApiException(ErrorCode.SOURCE_FAILED, "cannot fetch " + place + ": " + problem);
    }

    private boolean isBrokered() {
        return login != null
                && url.getScheme().equals("https")
                && HostNames.normal(url.getHost()).isPresent();
    }

    private String authorization() {
        return "Basic " + requireNonNull(login).reveal();
    }
}
