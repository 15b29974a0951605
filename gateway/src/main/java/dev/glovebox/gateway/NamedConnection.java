package dev.glovebox.gateway;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.glovebox.gateway.policy.Verdict;
import dev.glovebox.gateway.wire.Greeting;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.net.Inet4Address;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A connection that is held until it has named its server. The address that the guest dialled is then set aside: the
 * gateway resolves the name, and connects to what it finds.
 */
final class NamedConnection {
    private static final Set<Integer> WEB_PORTS = Set.of(80, 443);
    private static final Duration WEB_PATIENCE = Duration.ofSeconds(10);
    private static final Duration PATIENCE = Duration.ofSeconds(3);

    /** Where traffic with no name is allowed too, a server that speaks first is kept waiting for this long. */
    private static final Duration SHORT_PATIENCE = Duration.ofMillis(500);

    private static final Duration POSTGRES_PATIENCE = Duration.ofSeconds(15);

    private final Checkpoint checkpoint;
    private final Names names;
    private final Dialer dialer;
    private final GuestTls tls;
    private final Endpoint guest;
    private final InetSocketAddress destination;
    private final Inet4Address address;
    private Runnable cancelTimer = () -> {};
    private boolean postgres;
    private boolean decided;

    NamedConnection(
            Checkpoint checkpoint,
            Names names,
            Dialer dialer,
            GuestTls tls,
            Endpoint guest,
            InetSocketAddress destination) {
        this.checkpoint = checkpoint;
        this.names = names;
        this.dialer = dialer;
        this.tls = tls;
        this.guest = guest;
        this.destination = destination;
        this.address = (Inet4Address) destination.getAddress();
    }

    void start() {
        boolean open = checkpoint
                .firewall()
                .connect(null, Names.isStandIn(address) ? null : address)
                .allowed();
        cancelTimer = checkpoint.after(
                WEB_PORTS.contains(destination.getPort()) ? WEB_PATIENCE : open ? SHORT_PATIENCE : PATIENCE,
                () -> greeted(new Greeting.Other()));
        // Later, when the bytes that it is about have reached the endpoint.
        guest.channel()
                .pipeline()
                .addFirst(new GreetingReader(greeting -> checkpoint.loop.execute(() -> greeted(greeting))));
        guest.onChange(() -> {
            if (guest.inputHasEnded()) {
                checkpoint.loop.execute(() -> greeted(new Greeting.Other()));
            } else if (guest.waitingBytes() < 2 * Greeting.MAX_BYTES) {
                guest.readMore();
            }
        });
    }

    private void greeted(Greeting greeting) {
        if (decided) {
            return;
        }
        try {
            if (greeting instanceof Greeting.Postgres(boolean wantsTls) && !postgres && !isAllowedByAddress()) {
                postgres = wantsTls;
                guest.discard();
                guest.send(Unpooled.copiedBuffer(wantsTls ? "S" : "N", US_ASCII));
                return;
            }
            decided = true;
            cancelTimer.run();
            guest.onChange(() -> {});
            route(postgres && !(greeting instanceof Greeting.Tls) ? new Greeting.Other() : greeting);
        } catch (RuntimeException e) {
            guest.abort();
            throw e;
        }
    }

    private boolean isAllowedByAddress() {
        return !Names.isStandIn(address)
                && checkpoint.firewall().connect(null, address).allowed();
    }

    private void route(Greeting greeting) {
        Firewall firewall = checkpoint.firewall();
        String name = greeting.name();
        boolean brokered = !postgres && firewall.hasRules(name) && firewall.inspects(address);
        boolean knownOnlyByName = Names.isStandIn(address) || (names.proxyResolves() && dialer.isProxied(address));
        if (!brokered
                && !postgres
                && isAllowedByAddress()
                && !(knownOnlyByName && names.latestNameOf(address) != null)) {
            byAddress(greeting);
        } else if (greeting instanceof Greeting.Http) {
            new HttpGate(checkpoint, dialer, guest, null, destination).servePlain();
        } else if (name == null) {
            withoutName(knownOnlyByName ? names.latestNameOf(address) : null);
        } else {
            NetworkEvent.Attempt attempt =
                    NetworkEvent.Attempt.connection(postgres ? "postgres" : "tls", name, destination);
            Verdict verdict = firewall.lookUp(name);
            if (!verdict.allowed()) {
                refuse(attempt, verdict);
            } else if (brokered) {
                checkpoint.record(attempt.noting("brokered"), verdict);
                checkpoint.watch(
                        guest.channel(),
                        () -> attempt,
                        next -> next.lookUp(name),
                        () -> Endpoint.reset(guest.channel()));
                new HttpGate(checkpoint, dialer, guest, name, destination)
                        .serveTls(tls.handler(guest.channel().alloc(), name));
            } else {
                tunnel(
                        name,
                        attempt,
                        verdict,
                        (next, at) -> !postgres && next.hasRules(name) && next.inspects(at)
                                ? Firewall.NEEDS_BROKERING
                                : next.connect(name, at));
            }
        }
    }

    /** @param standsFor the name whose address must be allowed, if the guest was not given that address */
    private void withoutName(@Nullable String standsFor) {
        NetworkEvent.Attempt attempt = NetworkEvent.Attempt.connection("tcp", names.latestNameOf(address), destination);
        Firewall firewall = checkpoint.firewall();
        Verdict verdict = standsFor == null ? firewall.connect(null, address) : firewall.lookUp(standsFor);
        if (standsFor != null && verdict.allowed()) {
            tunnel(standsFor, attempt, verdict, (next, at) -> next.connect(null, at));
        } else {
            refuse(
                    attempt.noting("it names no server"),
                    verdict.allowed() ? Verdict.deny("no allowed domain") : verdict);
        }
    }

    private void byAddress(Greeting greeting) {
        NetworkEvent.Attempt attempt = NetworkEvent.Attempt.connection("tcp", names.latestNameOf(address), destination);
        whenConnected(
                dialer.dial(address, destination.getPort(), (firewall, at) -> firewall.connect(null, at)),
                attempt,
                checkpoint.firewall().connect(null, address),
                dialled -> new AddressedConnection(checkpoint, names, dialled, destination).serve(guest, greeting));
    }

    private void tunnel(String name, NetworkEvent.Attempt attempt, Verdict verdict, Dialer.Check check) {
        CompletableFuture<Dialer.Dialled> dialling = dialer.dial(name, destination.getPort(), check)
                .thenApply(dialled -> {
                    checkpoint.watch(
                            dialled.endpoint().channel(),
                            () -> attempt.at(dialled.address()),
                            next -> check.of(next, dialled.address()),
                            () -> {
                                dialled.endpoint().abort();
                                guest.abort();
                            });
                    return dialled;
                });
        whenConnected(
                postgres ? dialling.thenCompose(this::askForTls) : dialling, attempt.at(null), verdict, dialled -> {
                    checkpoint.record(attempt.at(dialled.address()), dialled.verdict());
                    Tunnel.join(checkpoint, guest, dialled.endpoint(), List.of());
                });
    }

    /** Repeats upstream what the gateway answered for the guest. Only a PostgreSQL server gets past this. */
    private CompletableFuture<Dialer.Dialled> askForTls(Dialer.Dialled dialled) {
        Endpoint upstream = dialled.endpoint();
        CompletableFuture<Dialer.Dialled> agreed = new CompletableFuture<>();
        Runnable fail = () -> {
            upstream.abort();
            agreed.completeExceptionally(new ProtocolException("the server did not agree to PostgreSQL's TLS"));
        };
        Runnable cancel = checkpoint.after(POSTGRES_PATIENCE, fail);
        upstream.send(Unpooled.wrappedBuffer(Greeting.Postgres.tlsRequest()));
        upstream.onChange(() -> {
            if (upstream.peek() instanceof ByteBuf answer
                    && answer.toString(US_ASCII).equals("S")) {
                cancel.run();
                upstream.discard();
                agreed.complete(dialled);
            } else if (upstream.peek() != null || upstream.hasEnded()) {
                cancel.run();
                fail.run();
            }
        });
        return agreed;
    }

    private void whenConnected(
            CompletableFuture<Dialer.Dialled> dialling,
            NetworkEvent.Attempt attempt,
            Verdict verdict,
            Consumer<Dialer.Dialled> action) {
        var _ = dialling.whenComplete((dialled, failure) -> {
            boolean served = false;
            try {
                if (failure == null) {
                    action.accept(dialled);
                    served = true;
                } else {
                    checkpoint.recordFailure(attempt, verdict, failure);
                }
            } finally {
                if (!served) {
                    guest.abort();
                    Optional.ofNullable(dialled)
                            .ifPresent(unused -> unused.endpoint().abort());
                }
            }
        });
    }

    private void refuse(NetworkEvent.Attempt attempt, Verdict verdict) {
        checkpoint.record(attempt, verdict);
        guest.abort();
    }
}
