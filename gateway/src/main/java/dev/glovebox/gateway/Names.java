package dev.glovebox.gateway;

import dev.glovebox.gateway.policy.Cidr;
import dev.glovebox.gateway.policy.Verdict;
import java.net.Inet4Address;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.xbill.DNS.Rcode;
import org.xbill.DNS.Type;

/**
 * What one sandbox has looked up. No cache is shared, so that one sandbox cannot time what another has asked for.
 *
 * <p>A name gets a stand-in address where the guest could not use the real one: it has none and rules answer for it,
 * only the upstream proxy can resolve it, or it is on the host's loopback, which would mean the guest's own.
 */
final class Names {
    static final Duration LONGEST_LIFETIME = Duration.ofSeconds(30);

    private static final int REMEMBERED = 1024;
    private static final int NAMES_FOR_AN_ADDRESS = 8;
    private static final int MAX_PENDING = 256;
    private static final List<Cidr> STAND_INS = List.of(Cidr.parse("198.19.0.0/16"));

    private record Cached(List<Inet4Address> addresses, Instant expiry) {}

    /** @param code the resolver's; the list may be empty whatever it is */
    record Found(int code, List<Inet4Address> addresses) {}

    private final Checkpoint checkpoint;
    private final UpstreamDns dns;
    private final boolean proxyResolves;
    private final Map<String, Cached> cache = new Recent<>(REMEMBERED / 4);
    private final Map<Inet4Address, List<String>> given = new Recent<>(REMEMBERED);
    private int pending;

    Names(Checkpoint checkpoint, UpstreamDns dns, boolean proxyResolves) {
        this.checkpoint = checkpoint;
        this.dns = dns;
        this.proxyResolves = proxyResolves;
    }

    /** The caller has checked that the name may be asked about. */
    CompletableFuture<UpstreamDns.Answer> ask(String name, int type) {
        if (pending >= MAX_PENDING) {
            return CompletableFuture.failedFuture(
                    new Refusal(Verdict.deny("limit of " + MAX_PENDING + " look-ups at once"), null));
        }
        pending++;
        return dns.ask(name, type).whenCompleteAsync((_, _) -> pending--, checkpoint.loop);
    }

    CompletableFuture<Found> resolve(String name) {
        Cached cached = cache.get(name);
        Instant now = checkpoint.clock.instant();
        if (cached != null && now.isBefore(cached.expiry())) {
            return CompletableFuture.completedFuture(new Found(Rcode.NOERROR, cached.addresses()));
        }
        return ask(name, Type.A).thenApply(answer -> {
            answer.records().stream()
                    .mapToLong(record -> record.getTTL())
                    .min()
                    .ifPresent(seconds -> cache.put(
                            name,
                            new Cached(
                                    answer.addresses(),
                                    now.plusSeconds(Math.min(seconds, LONGEST_LIFETIME.toSeconds())))));
            return new Found(answer.code(), answer.addresses());
        });
    }

    boolean proxyResolves() {
        return proxyResolves;
    }

    /** Notes that the guest was told of the address. */
    void remember(String name, Inet4Address address) {
        given.put(
                address,
                Stream.concat(Stream.of(name), namesOf(address).stream())
                        .distinct()
                        .limit(NAMES_FOR_AN_ADDRESS)
                        .toList());
    }

    /** The latest first. */
    List<String> namesOf(Inet4Address address) {
        return given.getOrDefault(address, List.of());
    }

    @Nullable
    String latestNameOf(Inet4Address address) {
        return namesOf(address).stream().findFirst().orElse(null);
    }

    Inet4Address standInFor(String name) {
        for (int number = name.hashCode(); ; number++) {
            Inet4Address address = Inet4Address.ofLiteral("198.19." + ((number >> 8) & 0xff) + "." + (number & 0xff));
            if (namesOf(address).stream().allMatch(name::equals)) {
                return address;
            }
        }
    }

    static boolean isStandIn(Inet4Address address) {
        return Cidr.containing(STAND_INS, address).isPresent();
    }
}
