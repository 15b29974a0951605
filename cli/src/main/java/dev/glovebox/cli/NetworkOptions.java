package dev.glovebox.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.glovebox.gateway.GatewaySettings;
import dev.glovebox.gateway.policy.Cidr;
import dev.glovebox.gateway.policy.HostNames;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URLDecoder;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The settings that say how the gateway reaches the operator's network. */
final class NetworkOptions {
    private static final int DNS_PORT = 53;
    private static final Pattern RESOLVER = Pattern.compile(
            "(?:\\[([0-9a-fA-F:]+)]|(\\d+\\.\\d+\\.\\d+\\.\\d+))(?::([1-9]\\d{0,4}))?|([0-9a-fA-F:]+:[0-9a-fA-F]*)");

    @Option(
            names = "--allow-private",
            paramLabel = "CIDR",
            split = Settings.LIST,
            splitSynopsisLabel = ",",
            description = "Let policies reach this private range, which is otherwise refused. Repeatable.")
    @Nullable
    List<Cidr> opened;

    @Option(
            names = "--dns",
            paramLabel = "ADDR[:PORT]",
            split = Settings.LIST,
            splitSynopsisLabel = ",",
            description = "The resolver to ask. Repeatable. Default: the host's, and its hosts file.")
    @Nullable
    List<String> resolvers;

    @Option(
            names = "--upstream-proxy",
            paramLabel = "URL",
            description = "An HTTP proxy to make all connections through, as http://[USER:PASSWORD@]HOST:PORT.")
    @Nullable
    String proxy;

    @Option(
            names = "--no-proxy",
            paramLabel = "CIDR",
            split = Settings.LIST,
            splitSynopsisLabel = ",",
            description = "A range to reach without that proxy. Repeatable.")
    @Nullable
    List<Cidr> bypassed;

    @Option(
            names = "--proxy-resolves",
            description =
                    "Ask that proxy for names, not for checked addresses. It must then refuse private addresses itself.")
    boolean proxyResolves;

    @Option(
            names = "--trust-ca",
            paramLabel = "FILE",
            split = "\n",
            splitSynopsisLabel = "",
            description =
                    "A certificate authority for the gateway and guests to trust, beside the host's own. Repeatable.")
    @Nullable
    List<Path> authorities;

    /** It reads the host's files, which the server cannot. */
    GatewaySettings settings() throws IOException {
        return new GatewaySettings(
                (resolvers == null ? HostNetwork.resolvers() : resolvers)
                        .stream().map(NetworkOptions::resolver).toList(),
                resolvers == null ? HostNetwork.hosts() : Map.of(),
                proxy(),
                HostNetwork.authorities(requireNonNullElse(authorities, List.of())),
                requireNonNullElse(opened, List.of()));
    }

    private GatewaySettings.@Nullable Proxy proxy() {
        if (proxy == null) {
            if (proxyResolves || bypassed != null) {
                throw new IllegalArgumentException("--no-proxy and --proxy-resolves need --upstream-proxy");
            }
            return null;
        }
        Matcher url = Pattern.compile("(?i)http://(?:([^:@/]+):([^@/]*)@)?([\\w.-]+)(?::([1-9]\\d{0,4}))?/?")
                .matcher(proxy);
        if (!url.matches() || Integer.parseInt(requireNonNullElse(url.group(4), "80")) > 65535) {
            // Without the value, which may hold a password.
            throw new IllegalArgumentException(
                    "--upstream-proxy must be like http://HOST:PORT or http://USER:PASSWORD@HOST:PORT");
        }
        UnaryOperator<String> decode = text -> URLDecoder.decode(text.replace("+", "%2B"), UTF_8);
        return new GatewaySettings.Proxy(
                HostNames.normal(url.group(3))
                        .orElseGet(() -> Inet4Address.ofLiteral(url.group(3)).getHostAddress()),
                Integer.parseInt(requireNonNullElse(url.group(4), "80")),
                decode.apply(requireNonNullElse(url.group(1), "")),
                decode.apply(requireNonNullElse(url.group(2), "")),
                proxyResolves,
                requireNonNullElse(bypassed, List.of()));
    }

    private static GatewaySettings.Resolver resolver(String text) {
        Matcher form = RESOLVER.matcher(text);
        try {
            if (form.matches()) {
                String address = Stream.of(form.group(1), form.group(2), form.group(4))
                        .filter(Objects::nonNull)
                        .findFirst()
                        .orElseThrow();
                InetSocketAddress checked = new InetSocketAddress(
                        InetAddress.ofLiteral(address),
                        form.group(3) == null ? DNS_PORT : Integer.parseInt(form.group(3)));
                return new GatewaySettings.Resolver(address, checked.getPort());
            }
        } catch (IllegalArgumentException _) {
            // A number is out of range.
        }
        throw new IllegalArgumentException(
                "--dns must be an address with an optional port, such as 10.0.0.2:53, not '" + text + "'");
    }
}
