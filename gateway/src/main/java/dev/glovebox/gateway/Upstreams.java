package dev.glovebox.gateway;

import dev.glovebox.gateway.policy.Action;
import dev.glovebox.gateway.policy.HostNames;
import dev.glovebox.gateway.policy.Verdict;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.handler.codec.http.HttpClientCodec;
import io.netty.handler.codec.http.HttpDecoderConfig;
import io.netty.handler.codec.http2.Http2FrameCodec;
import io.netty.handler.codec.http2.Http2FrameCodecBuilder;
import io.netty.handler.codec.http2.Http2Settings;
import io.netty.handler.codec.http2.Http2StreamChannel;
import io.netty.handler.codec.http2.Http2StreamChannelBootstrap;
import io.netty.util.concurrent.Future;
import java.net.Inet4Address;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The upstream connections that serve one connection of a guest. They are never shared with another, and end with it. */
final class Upstreams {
    static final int WINDOW_BYTES = 384 * 1024;

    private static final int MAX_IDLE = 8;

    /** Who chose a destination. */
    enum Chooser {
        GUEST,
        POLICY,
        OPERATOR
    }

    record Destination(String host, int port, boolean tls, Chooser chooser) {
        static Destination of(Action.Forward target, Chooser chooser) {
            return new Destination(target.host(), target.port(), target.usesTls(), chooser);
        }

        Verdict check(Firewall firewall, @Nullable Inet4Address address) {
            String name = HostNames.normal(host).orElse(null);
            return switch (chooser) {
                case GUEST -> firewall.connect(name, address);
                case POLICY -> firewall.forward(name, address);
                case OPERATOR -> Firewall.SERVICE;
            };
        }
    }

    /** A connection, or a stream of one, for one request. */
    record Lease(
            Destination destination,
            Endpoint endpoint,
            @Nullable Inet4Address address,
            boolean reused) {}

    private final Checkpoint checkpoint;
    private final Dialer dialer;
    private final Endpoint guest;
    private final Deque<Lease> idle = new ArrayDeque<>();

    /** The latest connection to each destination that was offered HTTP/2; empty if it declined. */
    private final Map<Destination, CompletableFuture<Optional<Dialer.Dialled>>> multiplexed = new HashMap<>();

    Upstreams(Checkpoint checkpoint, Dialer dialer, Endpoint guest) {
        this.checkpoint = checkpoint;
        this.dialer = dialer;
        this.guest = guest;
        guest.channel().closeFuture().addListener(_ -> {
            List.copyOf(idle).forEach(lease -> lease.endpoint().close());
            idle.clear();
        });
    }

    CompletableFuture<Lease> lease(Destination destination) {
        if (destination.chooser() != Chooser.GUEST || !UpstreamTls.speaksHttp2(guest.channel())) {
            return single(destination);
        }
        CompletableFuture<Optional<Dialer.Dialled>> shared = multiplexed.get(destination);
        if (shared == null
                || shared.isCompletedExceptionally()
                || shared.getNow(Optional.empty()).filter(Upstreams::isSpent).isPresent()) {
            shared = dial(destination, true).thenApply(dialled -> share(destination, dialled));
            multiplexed.put(destination, shared);
        }
        return shared.thenCompose(connection ->
                connection.map(dialled -> stream(destination, dialled)).orElseGet(() -> single(destination)));
    }

    /** Keeps an HTTP/1.1 connection whose last response was whole. Anything that it says while idle ends it. */
    void giveBack(Lease lease) {
        Endpoint endpoint = lease.endpoint();
        if (idle.size() >= MAX_IDLE || !guest.channel().isActive()) {
            endpoint.close();
            return;
        }
        idle.add(lease);
        endpoint.onChange(() -> {
            if (endpoint.peek() != null || endpoint.hasEnded()) {
                idle.remove(lease);
                endpoint.close();
            }
        });
    }

    private CompletableFuture<Lease> single(Destination destination) {
        for (Lease lease : idle) {
            if (lease.destination().equals(destination)
                    && lease.endpoint().channel().isActive()) {
                idle.remove(lease);
                lease.endpoint().onChange(() -> {});
                return CompletableFuture.completedFuture(
                        new Lease(destination, lease.endpoint(), lease.address(), true));
            }
        }
        return dial(destination, false).thenApply(dialled -> http1(destination, dialled));
    }

    private CompletableFuture<Dialer.Dialled> dial(Destination destination, boolean offersHttp2) {
        if (!checkpoint.connections.take()) {
            return CompletableFuture.failedFuture(new Refusal(checkpoint.connections.denial(), null));
        }
        if (destination.chooser() == Chooser.POLICY
                && HostNames.normal(destination.host()).isPresent()) {
            Verdict ceiling = checkpoint.firewall().ceilingOnLookUp(destination.host());
            if (!ceiling.allowed()) {
                return CompletableFuture.failedFuture(new Refusal(ceiling, null));
            }
        }
        return dialer.dial(destination.host(), destination.port(), destination::check)
                .thenCompose(dialled -> {
                    Endpoint endpoint = dialled.endpoint();
                    Runnable end = checkpoint.watch(
                            firewall -> destination
                                    .check(firewall, dialled.address())
                                    .allowed(),
                            () -> Endpoint.reset(endpoint.channel()));
                    endpoint.channel().closeFuture().addListener(_ -> end.run());
                    return destination.tls()
                            ? dialer.secure(dialled, destination.host(), destination.port(), offersHttp2)
                            : CompletableFuture.completedFuture(dialled);
                });
    }

    private static Lease http1(Destination destination, Dialer.Dialled dialled) {
        HttpDecoderConfig limits = BoundedHeaders.decoderConfig()
                .setMaxHeaderSize(2 * HttpGate.MAX_HEAD_BYTES)
                .setMaxChunkSize(HttpGate.CHUNK_BYTES);
        dialled.endpoint().decodeWith(new HttpClientCodec(limits, false, false));
        return new Lease(destination, dialled.endpoint(), dialled.address(), false);
    }

    private Optional<Dialer.Dialled> share(Destination destination, Dialer.Dialled dialled) {
        Endpoint connection = dialled.endpoint();
        if (!UpstreamTls.speaksHttp2(connection.channel())) {
            giveBack(http1(destination, dialled));
            return Optional.empty();
        }
        Http2Connections.start(
                connection,
                Http2FrameCodecBuilder.forClient().encoderEnforceMaxConcurrentStreams(true),
                WINDOW_BYTES,
                new Http2Settings().pushEnabled(false),
                new Receiver<>(Object.class, _ -> connection.abort()));
        ChannelFutureListener close = _ -> connection.abort();
        guest.channel().closeFuture().addListener(close);
        connection
                .channel()
                .closeFuture()
                .addListener(_ -> guest.channel().closeFuture().removeListener(close));
        return Optional.of(dialled);
    }

    private CompletableFuture<Lease> stream(Destination destination, Dialer.Dialled dialled) {
        Future<Http2StreamChannel> opening =
                new Http2StreamChannelBootstrap(dialled.endpoint().channel()).open();

        return Dialer.completion(opening)
                .thenApply(_ -> new Lease(
                        destination,
                        StreamFrames.endpoint(opening.getNow(), false, checkpoint),
                        dialled.address(),
                        false));
    }

    private static boolean isSpent(Dialer.Dialled dialled) {
        Channel channel = dialled.endpoint().channel();
        Http2FrameCodec codec = channel.pipeline().get(Http2FrameCodec.class);
        return !channel.isActive() || codec == null || codec.connection().goAwayReceived();
    }
}
