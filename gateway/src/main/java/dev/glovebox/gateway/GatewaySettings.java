package dev.glovebox.gateway;

import dev.glovebox.gateway.policy.Cidr;
import java.net.Inet4Address;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * How the operator's network is reached.
 *
 *
 * @param hosts names that need no resolver, with their addresses
 * @param authorities PEM certificates that the gateway and guests trust beside the usual ones
 * @param openedRanges private ranges that are open to every project
 */
public record GatewaySettings(
        List<Resolver> resolvers,
        Map<String, String> hosts,
        @Nullable Proxy proxy,
        String authorities,
        List<Cidr> openedRanges) {
    public record Resolver(String address, int port) {}

    /**
     * An HTTP proxy through which connections are made.
     *
     * @param user empty if it needs none
     * @param byName whether it is asked for names, where it would be asked for the address that was checked
     * @param bypassed ranges that are reached directly
     */
    public record Proxy(String host, int port, String user, String password, boolean byName, List<Cidr> bypassed) {
        @Override
        public String toString() {
            return host + ":" + port;
        }
    }

    boolean proxyResolves() {
        return proxy != null && proxy.byName();
    }

    /** @param address null for a name that only the proxy can resolve */
    @Nullable
    Proxy proxyFor(@Nullable Inet4Address address) {
        return proxy == null
                        || (address != null
                                && Cidr.containing(proxy.bypassed(), address).isPresent())
                ? null
                : proxy;
    }
}
