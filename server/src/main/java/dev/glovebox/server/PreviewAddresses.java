package dev.glovebox.server;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.gateway.policy.HostNames;
import dev.glovebox.store.Previews;
import java.net.URI;
import java.util.Optional;
import java.util.function.Supplier;

/** The host names, URLs and tokens of previews. Each has a host of its own, so none shares an origin with the API. */
final class PreviewAddresses {
    /** The JavaScript client builds its URLs under this, and {@code glovebox env} sends them here. */
    static final String VERCEL_DOMAIN = "vercel.run";

    private final Site site;
    private final Tokens tokens;
    private final Supplier<URI> listening;

    PreviewAddresses(Site site, Tokens tokens, Supplier<URI> listening) {
        this.site = site;
        this.tokens = tokens;
        this.listening = listening;
    }

    URI base() {
        return requireNonNullElse(site.publicUrl(), listening.get());
    }

    /** The start of a WebSocket's URL, for a client that reached the server under this name. */
    String socket(String host) {
        if (host.matches("(?i)(api\\.)?vercel\\.com")) {
            return "wss://api.vercel.com";
        }
        return base().getScheme().replace("http", "ws") + "://"
                + (site.publicUrl() == null && host.matches("[\\w.:\\[\\]-]+") ? host : base().getAuthority());
    }

    ArrayNode routes(Previews previews) {
        ArrayNode routes = JsonNodeFactory.instance.arrayNode();
        for (Previews.Route route : previews.routes()) {
            ObjectNode json = routes.addObject()
                    .put(
                            "url",
                            "%s://%s.%s%s"
                                    .formatted(
                                            base().getScheme(),
                                            route.subdomain(),
                                            site.previewDomain(),
                                            base().getPort() < 0 ? "" : ":" + base().getPort()))
                    .put("subdomain", route.subdomain())
                    .put("port", route.port());
            if (needsToken(previews.needToken())) {
                json.put("token", token(route.subdomain()));
            }
        }
        return routes;
    }

    /** Present if requests for the host are a preview's, whether or not there is one. */
    Optional<String> subdomainOf(String host) {
        String[] parts = HostNames.normal(host).orElse("").split("\\.", 2);
        boolean ours = parts.length == 2
                && (parts[1].equals(VERCEL_DOMAIN)
                        || (parts[1].equals(site.previewDomain()) && parts[0].startsWith("sb-")));
        return ours ? Optional.of(parts[0]) : Optional.empty();
    }

    boolean needsToken(boolean bySandbox) {
        return bySandbox || site.privatePreviews();
    }

    String token(String subdomain) {
        return tokens.forPreview(subdomain).reveal();
    }
}
