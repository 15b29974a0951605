package dev.glovebox.gateway;

import dev.glovebox.gateway.policy.Cidr;
import dev.glovebox.gateway.policy.Verdict;
import java.io.UncheckedIOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The addresses that no policy can open, and only the operator can. */
final class PrivateRanges {
    private static final Duration HOST_ADDRESSES_LIFETIME = Duration.ofSeconds(2);
    private static final List<Cidr> PRIVATE = Stream.of(
                    "0.0.0.0/8",
                    "10.0.0.0/8",
                    "100.64.0.0/10",
                    "127.0.0.0/8",
                    // Azure's platform services.
                    "168.63.129.16/32",
                    "169.254.0.0/16",
                    "172.16.0.0/12",
                    "192.0.0.0/24",
                    "192.168.0.0/16",
                    "198.18.0.0/15",
                    "224.0.0.0/3")
            .map(Cidr::parse)
            .toList();

    private record HostAddresses(Set<InetAddress> addresses, Instant read) {}

    private final List<Cidr> opened;
    private final InstantSource clock;
    private volatile HostAddresses host = new HostAddresses(Set.of(), Instant.EPOCH);

    PrivateRanges(List<Cidr> opened, InstantSource clock) {
        this.opened = opened;
        this.clock = clock;
    }

    Optional<Verdict> denial(Inet4Address address, List<Cidr> openedForProject) {
        if (Cidr.containing(opened, address)
                .or(() -> Cidr.containing(openedForProject, address))
                .isPresent()) {
            return Optional.empty();
        }
        return Cidr.containing(PRIVATE, address)
                .map(range -> Verdict.deny("private range " + range))
                .or(() -> hostAddresses().contains(address)
                        ? Optional.of(Verdict.deny("private address of the host"))
                        : Optional.empty());
    }

    private Set<InetAddress> hostAddresses() {
        Instant now = clock.instant();
        if (Duration.between(host.read(), now).abs().compareTo(HOST_ADDRESSES_LIFETIME) > 0) {
            try {
                host = new HostAddresses(
                        NetworkInterface.networkInterfaces()
                                .flatMap(NetworkInterface::inetAddresses)
                                .collect(Collectors.toSet()),
                        now);
            } catch (SocketException e) {
                throw new UncheckedIOException("cannot list the host's addresses", e);
            }
        }
        return host.addresses();
    }
}
