package dev.glovebox.cli;

import dev.glovebox.gateway.policy.HostNames;
import dev.glovebox.server.Prices;
import dev.glovebox.server.Site;
import java.io.IOException;
import java.net.URI;
import java.net.URL;
import java.nio.file.Path;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The settings that say how a server presents itself. */
final class SiteOptions {
    private static final String URL = "https?://([a-z0-9.-]+|\\[[0-9a-f:]+])(:[1-9]\\d{0,4})?";

    @Option(
            names = "--preview-domain",
            paramLabel = "DOMAIN",
            description = "Previews are served under this domain, whose wildcard must lead here. Default: localhost.")
    String previewDomain = Site.LOCAL.previewDomain();

    @Option(names = "--private-previews", description = "Every preview needs its token.")
    boolean privatePreviews;

    @Option(
            names = "--public-url",
            paramLabel = "URL",
            description = "Where clients reach this server, if a proxy is in front. Previews take its scheme and port.")
    @Nullable
    String publicUrl;

    @Option(
            names = "--identity-issuer",
            paramLabel = "URL",
            description = "The issuer in the tokens of forwarded requests. Default: the server's URL.")
    @Nullable
    String issuer;

    @Option(
            names = "--region",
            paramLabel = "NAME",
            description = "The one region that clients may ask for. Default: iad1.")
    String region = Site.LOCAL.region();

    @Option(
            names = "--prices",
            paramLabel = "FILE",
            description = "The price sheet for usage reports. Default: one modelled on Vercel's.")
    @Nullable
    Path prices;

    @Option(names = "--no-request-log", description = "Log only warnings and errors.")
    boolean quiet;

    @Option(names = "--no-console", description = "Serve no console.")
    boolean noConsole;

    @Option(
            names = "--no-console-link",
            description = "Print no sign-in link even on a terminal; 'glovebox console' prints one.")
    boolean noConsoleLink;

    static String checkUrl(String given) {
        String url = given.toLowerCase(Locale.ROOT).replaceFirst("/$", "");
        if (!url.matches(URL)) {
            throw new IllegalArgumentException(
                    "--public-url must be a scheme, host and port, such as https://glovebox.example.com");
        }
        return url;
    }

    Site site() throws IOException {
        if (!region.matches("[\\w-]{1,32}")) {
            throw new IllegalArgumentException("--region must be 1 to 32 letters, digits, '-' or '_'");
        }
        String url = publicUrl == null ? null : checkUrl(publicUrl);
        if (issuer != null && !issuer.matches(URL + "(/[\\w.-]+)?")) {
            throw new IllegalArgumentException(
                    "--identity-issuer must be a URL whose path has one part at most, such as https://oidc.vercel.com/acme");
        }
        return new Site(
                HostNames.normal(previewDomain.replaceFirst("^\\*?\\.", ""))
                        .orElseThrow(() -> new IllegalArgumentException(
                                "--preview-domain must be a domain, such as previews.example.net")),
                url == null ? null : URI.create(url),
                issuer,
                privatePreviews,
                region,
                prices == null ? Prices.USUAL : PriceSheet.read(prices),
                !quiet);
    }
}
