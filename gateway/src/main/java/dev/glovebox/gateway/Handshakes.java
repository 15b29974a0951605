package dev.glovebox.gateway;

import dev.glovebox.gateway.policy.NetworkPolicy;
import dev.glovebox.gateway.policy.Verdict;
import dev.glovebox.gateway.wire.Syn;
import io.netty.channel.Channel;
import java.io.UncheckedIOException;
import java.net.Inet4Address;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/**
 * Decides on each TCP connection before the guest sees it succeed. One that its address allows is first made upstream,
 * so that a closed port is closed for the guest too; one that needs a name has to be accepted to learn it.
 */
final class Handshakes {
    private static final Duration PATIENCE = Duration.ofSeconds(20);

    private record Ends(SocketAddress guest, SocketAddress destination) {}

    /** @param abandon frees what was made for a connection that the guest never completes */
    private record Admitted(Consumer<Endpoint> serve, Runnable abandon, Runnable cancelExpiry) {}

    private final Checkpoint checkpoint;
    private final Channel packets;
    private final Names names;
    private final Dialer dialer;
    private final DnsService dns;
    private final GuestTls tls;
    private final Set<Ends> deciding = new HashSet<>();
    private final Map<Ends, Admitted> admitted = new HashMap<>();

    Handshakes(Checkpoint checkpoint, Channel packets, Names names, Dialer dialer, DnsService dns, GuestTls tls) {
        this.checkpoint = checkpoint;
        this.packets = packets;
        this.names = names;
        this.dialer = dialer;
        this.dns = dns;
        this.tls = tls;
    }

    void decide(Syn syn) {
        Ends ends = new Ends(syn.source(), syn.destination());
        if (admitted.containsKey(ends)) {
            Datagrams.send(packets, syn.admission(), syn.destination());
        } else if (!deciding.contains(ends)) {
            try {
                decideNew(syn, ends);
            } catch (UncheckedIOException unrecorded) {
                refuse(syn);
            }
        }
    }

    /** A connection that was not admitted got here by forging its handshake. */
    void accept(Channel channel) {
        Admitted found = admitted.remove(new Ends(channel.remoteAddress(), channel.localAddress()));
        Endpoint guest = Endpoint.of(channel, checkpoint);
        checkpoint.register(channel);
        if (found == null) {
            guest.abort();
            return;
        }
        found.cancelExpiry().run();
        channel.closeFuture().addListener(_ -> checkpoint.giveBackSocket());
        found.serve().accept(guest);
    }

    private void decideNew(Syn syn, Ends ends) {
        InetSocketAddress destination = syn.destination();
        Inet4Address address = (Inet4Address) destination.getAddress();
        NetworkEvent.Attempt attempt = NetworkEvent.Attempt.connection("tcp", names.latestNameOf(address), destination);
        if (!checkpoint.connections.take()) {
            refuse(syn);
            checkpoint.recordLimit(attempt, checkpoint.connections.denial());
            return;
        }
        Firewall firewall = checkpoint.firewall();
        Verdict verdict = firewall.connect(null, address);
        if (destination.equals(DnsService.ADDRESS)) {
            admit(syn, ends, attempt, dns::serve, () -> {});
        } else if (verdict.allowed()
                && !firewall.inspects(address)
                && !Names.isStandIn(address)
                && !namesForProxy(address)) {
            dialFirst(syn, ends, attempt, verdict);
        } else if (Names.isStandIn(address)
                ? firewall.policy().mode() != NetworkPolicy.Mode.DENY_ALL
                : verdict.allowed()
                        || (firewall.allowsByName() && firewall.denial(address).isEmpty())) {
            admit(
                    syn,
                    ends,
                    attempt,
                    guest -> new NamedConnection(checkpoint, names, dialer, tls, guest, destination).start(),
                    () -> {});
        } else {
            checkpoint.record(attempt, verdict);
            refuse(syn);
        }
    }

    private boolean namesForProxy(Inet4Address address) {
        return names.proxyResolves() && dialer.isProxied(address) && names.latestNameOf(address) != null;
    }

    private void dialFirst(Syn syn, Ends ends, NetworkEvent.Attempt attempt, Verdict verdict) {
        CompletableFuture<Dialer.Dialled> dialling = dialer.dial(
                (Inet4Address) syn.destination().getAddress(),
                attempt.port(),
                (firewall, address) -> firewall.connect(null, address));
        deciding.add(ends);
        var _ = dialling.whenComplete((dialled, failure) -> {
            deciding.remove(ends);
            if (failure != null) {
                try {
                    checkpoint.recordFailure(attempt, verdict, failure);
                } finally {
                    refuse(syn);
                }
                return;
            }
            AddressedConnection connection = new AddressedConnection(checkpoint, names, dialled, syn.destination());
            admit(syn, ends, attempt, connection::serve, connection::abandon);
        });
    }

    private void admit(Syn syn, Ends ends, NetworkEvent.Attempt attempt, Consumer<Endpoint> serve, Runnable abandon) {
        if (!checkpoint.takeSocket()) {
            refuse(syn);
            abandon.run();
            checkpoint.recordLimit(attempt, Checkpoint.TOO_MANY);
            return;
        }
        admitted.put(ends, new Admitted(serve, abandon, checkpoint.after(PATIENCE, () -> {
            admitted.remove(ends);
            checkpoint.giveBackSocket();
            abandon.run();
        })));
        Datagrams.send(packets, syn.admission(), syn.destination());
    }

    private void refuse(Syn syn) {
        Datagrams.send(packets, syn.refusal(), syn.source());
    }
}
