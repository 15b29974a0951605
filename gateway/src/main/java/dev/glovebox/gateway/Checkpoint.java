package dev.glovebox.gateway;

import dev.glovebox.gateway.policy.NetworkPolicy;
import dev.glovebox.gateway.policy.Permissions;
import dev.glovebox.gateway.policy.Verdict;
import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import io.netty.channel.ServerChannel;
import io.netty.util.concurrent.Future;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What all of one sandbox's traffic passes: its firewall, limits and audit trail.
 *
 * <p>Everything of one sandbox runs on one event loop, so nothing here or in the classes that use it takes a lock, and
 * a change of policy falls wholly between two packets. Whatever outlives the decision that allowed it is {@linkplain
 * #watch watched}, and asked again at each change.
 */
final class Checkpoint {
    /** Each end of a connection, each UDP flow and each HTTP request in progress takes one. */
    static final int MAX_SOCKETS = 1024;

    static final Verdict TOO_MANY = Verdict.deny("limit of " + MAX_SOCKETS + " sockets and requests at once");

    /** A channel with its TLS engine, and a head that its decoder has not finished. */
    private static final int SOCKET_BYTES = 48 * 1024;

    private record Watch(Predicate<Firewall> allowed, Runnable cut) {}

    final EventLoop loop;
    final Gateway.Owner owner;
    final InstantSource clock;
    final Quota sockets;
    final Buffers bytes;
    final Rate connections;
    final Rate lookups;
    final Rate requests;

    /** Microseconds of the event loop, which other sandboxes share. */
    final Rate matching;

    private final Rate refusals;
    private final @Nullable Shutter shutter;
    private final Set<Channel> channels = new HashSet<>();
    private final Set<Watch> watches = new HashSet<>();
    private Firewall firewall;
    private boolean closed;

    Checkpoint(
            EventLoop loop,
            Firewall firewall,
            Gateway.Owner owner,
            Quota.Pool allSockets,
            @Nullable Shutter shutter,
            InstantSource clock) {
        this.shutter = shutter;
        this.loop = loop;
        this.firewall = firewall;
        this.owner = owner;
        this.clock = clock;
        this.sockets = new Quota(allSockets, MAX_SOCKETS);
        this.bytes = new Buffers(owner);
        this.connections = new Rate(500, 2000, "new connections", clock);
        this.lookups = new Rate(200, 2000, "look-ups", clock);
        this.requests = new Rate(10_000, 10_000, "requests", clock);
        this.matching = new Rate(250_000, 2_000_000, "microseconds of matching rules", clock);
        this.refusals = new Rate(1, 10, "records of limits", clock);
    }

    boolean takeSocket() {
        if (!sockets.take(1)) {
            return false;
        }
        boolean taken = owner.takeMemory(SOCKET_BYTES);
        sockets.giveBack(taken ? 0 : 1);
        return taken;
    }

    void giveBackSocket() {
        sockets.giveBack(1);
        owner.giveBackMemory(SOCKET_BYTES);
    }

    Firewall firewall() {
        return firewall;
    }

    void record(NetworkEvent.Attempt attempt, Verdict verdict) {
        owner.record(attempt.ending(verdict, false));
    }

    /** A flood leaves a sample, so that being refused is no way to load the disk. */
    void recordLimit(NetworkEvent.Attempt attempt, Verdict verdict) {
        if (refusals.take()) {
            record(attempt, verdict);
        }
    }

    /** @param verdict the one that let it be tried */
    void recordFailure(NetworkEvent.Attempt attempt, Verdict verdict, Throwable failure) {
        if (Refusal.causeOf(failure) instanceof Refusal refusal) {
            record(refusal.address() == null ? attempt : attempt.at(refusal.address()), refusal.verdict());
        } else {
            owner.record(attempt.noting(Refusal.describe(failure)).ending(verdict, true));
        }
    }

    /** It is closed, at the latest, with the sandbox's network. */
    void register(Channel channel) {
        if (shutter != null && !(channel instanceof ServerChannel)) {
            channel.pipeline().addFirst(shutter);
        }
        var _ = loop.register(channel);
        channels.add(channel);
        channel.closeFuture().addListener(_ -> channels.remove(channel));
        if (closed) {
            Endpoint.reset(channel);
        }
    }

    /** Returns what ends the watch. */
    Runnable watch(Predicate<Firewall> allowed, Runnable cut) {
        Watch watch = new Watch(allowed, cut);
        watches.add(watch);
        return () -> watches.remove(watch);
    }

    /** Resets the channel, and records that, if a later policy does not allow it. */
    void watch(Channel channel, Supplier<NetworkEvent.Attempt> what, Function<Firewall, Verdict> check, Runnable cut) {
        Runnable end = watch(next -> check.apply(next).allowed(), () -> {
            cut.run();
            record(what.get().noting("cut by a change of policy"), check.apply(firewall));
        });
        channel.closeFuture().addListener(_ -> end.run());
    }

    void update(Permissions permissions) {
        firewall = new Firewall(permissions, firewall.privateRanges());
        for (Watch watch : List.copyOf(watches)) {
            if (!watch.allowed().test(firewall) && watches.remove(watch)) {
                try {
                    watch.cut().run();
                } catch (UncheckedIOException _) {
                    // It was cut before the record failed, and the others must be too.
                }
            }
        }
    }

    void close() {
        closed = true;
        firewall = new Firewall(
                new Permissions(NetworkPolicy.DENY_ALL, NetworkPolicy.DENY_ALL, List.of()), firewall.privateRanges());
        List.copyOf(channels).forEach(Endpoint::reset);
    }

    /** Returns what cancels it. */
    Runnable after(Duration delay, Runnable action) {
        Future<?> timer = loop.schedule(action, delay.toNanos(), TimeUnit.NANOSECONDS);
        return () -> timer.cancel(false);
    }

    /** For other threads. */
    void await(Runnable action) {
        CompletableFuture.runAsync(action, loop).join();
    }
}
