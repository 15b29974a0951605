package dev.glovebox.gateway;

import static java.util.Objects.requireNonNullElse;

import dev.glovebox.gateway.policy.Verdict;
import java.net.Inet4Address;
import java.net.InetSocketAddress;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One thing that a sandbox tried on the network. It never holds a header's value, a query or a body.
 *
 * @param protocol a DNS type for a look-up; otherwise tcp, udp, tls, postgres, http or https
 * @param port 0 for a look-up
 * @param failed whether it was allowed, and then did not work
 */
public record NetworkEvent(
        Kind kind,
        String protocol,
        @Nullable String host,
        @Nullable String address,
        int port,
        Verdict verdict,
        boolean failed,
        String detail) {
    public enum Kind {
        LOOKUP,
        CONNECTION,
        REQUEST
    }

    /** What was refused and why, if anything was. */
    public Optional<String> denial() {
        return verdict.allowed()
                ? Optional.empty()
                : Optional.of(requireNonNullElse(host, address == null ? "it" : address) + " (" + verdict.rule() + ")");
    }

    /** An event that waits for its outcome. */
    record Attempt(
            Kind kind,
            String protocol,
            @Nullable String host,
            @Nullable Inet4Address address,
            int port,
            String detail) {
        static Attempt connection(String protocol, @Nullable String host, InetSocketAddress destination) {
            return new Attempt(
                    Kind.CONNECTION,
                    protocol,
                    host,
                    (Inet4Address) destination.getAddress(),
                    destination.getPort(),
                    "");
        }

        Attempt at(@Nullable Inet4Address other) {
            return new Attempt(kind, protocol, host, other, port, detail);
        }

        Attempt noting(String more) {
            return new Attempt(kind, protocol, host, address, port, detail.isEmpty() ? more : detail + "; " + more);
        }

        NetworkEvent ending(Verdict verdict, boolean failed) {
            return new NetworkEvent(
                    kind,
                    protocol,
                    host,
                    address == null ? null : address.getHostAddress(),
                    port,
                    verdict,
                    failed,
                    detail);
        }
    }
}
