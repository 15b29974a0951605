package dev.glovebox.gateway;

import static java.util.Objects.requireNonNull;

import dev.glovebox.gateway.policy.Verdict;
import dev.glovebox.gateway.wire.Greeting;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelPipeline;
import java.io.UncheckedIOException;
import java.net.Inet4Address;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A connection that its address allows. Its bytes pass untouched; its greeting is read only for the record, and so that
 * a tighter policy which still allows its name need not cut it.
 */
final class AddressedConnection {
    /** How long the record waits for a greeting. */
    private static final Duration PATIENCE = Duration.ofSeconds(1);

    private final Checkpoint checkpoint;
    private final Names names;
    private final Dialer.Dialled upstream;
    private final InetSocketAddress destination;
    private final Inet4Address address;
    private @Nullable Endpoint guest;
    private Greeting greeting = new Greeting.Other();
    private boolean nameIsTrue;
    private boolean postgres;
    private boolean recorded;

    AddressedConnection(Checkpoint checkpoint, Names names, Dialer.Dialled upstream, InetSocketAddress destination) {
        this.checkpoint = checkpoint;
        this.names = names;
        this.upstream = upstream;
        this.destination = destination;
        this.address = (Inet4Address) destination.getAddress();
        checkpoint.watch(upstream.endpoint().channel(), this::attempt, this::check, this::cut);
    }

    void serve(Endpoint accepted) {
        accepted.channel().pipeline().addFirst(new GreetingReader(this::greeted));
        Runnable cancel = checkpoint.after(PATIENCE, this::record);
        accepted.channel().closeFuture().addListener(_ -> {
            cancel.run();
            record();
        });
        guest = accepted;
        join(accepted);
    }

    /** For one whose greeting has been read already. */
    void serve(Endpoint accepted, Greeting given) {
        guest = accepted;
        greeted(given);
        record();
        join(accepted);
    }

    void abandon() {
        upstream.endpoint().abort();
        record();
    }

    private void join(Endpoint accepted) {
        if (upstream.endpoint().channel().isActive()) {
            Tunnel.join(checkpoint, accepted, upstream.endpoint(), List.of());
        } else {
            cut();
        }
    }

    private void greeted(Greeting given) {
        if (given instanceof Greeting.Postgres) {
            postgres = true;
            return;
        }
        greeting = given;
        nameIsTrue = given.name() != null && names.namesOf(address).contains(given.name());
        // One that was silent at first is recorded again, with its name.
        recorded &= !nameIsTrue;
        // The policy may have gained rules for the name while the connection was silent.
        Verdict verdict = check(checkpoint.firewall());
        if (!verdict.allowed()) {
            cut();
            recorded = true;
            checkpoint.record(attempt(), verdict);
        }
        record();
    }

    private void record() {
        if (!recorded) {
            recorded = true;
            try {
                checkpoint.record(attempt(), upstream.verdict());
            } catch (UncheckedIOException e) {
                cut();
            }
        }
    }

    private NetworkEvent.Attempt attempt() {
        if (nameIsTrue) {
            return NetworkEvent.Attempt.connection(
                    greeting instanceof Greeting.Http ? "http" : postgres ? "postgres" : "tls",
                    greeting.name(),
                    destination);
        }
        NetworkEvent.Attempt attempt = NetworkEvent.Attempt.connection("tcp", names.latestNameOf(address), destination);
        return greeting.name() == null ? attempt : attempt.noting("it names " + greeting.name());
    }

    private Verdict check(Firewall firewall) {
        if (!postgres && firewall.inspects(address) && firewall.hasRules(greeting.name())) {
            return Firewall.NEEDS_BROKERING;
        }
        Verdict verdict = firewall.connect(nameIsTrue ? greeting.name() : null, address);
        if (greeting instanceof Greeting.Http
                && verdict.allowed()
                && !firewall.connect(null, address).allowed()) {
            allowNoMoreRequests();
        }
        return verdict;
    }

    /** A response in progress may finish, but a further request could name any host. */
    private void allowNoMoreRequests() {
        ChannelPipeline pipeline = requireNonNull(guest).channel().pipeline();
        if (pipeline.get(Receiver.class) == null) {
            pipeline.addFirst(new Receiver<>(ByteBuf.class, _ -> cut()));
        }
    }

    private void cut() {
        upstream.endpoint().abort();
        if (guest != null) {
            guest.abort();
        }
    }
}
