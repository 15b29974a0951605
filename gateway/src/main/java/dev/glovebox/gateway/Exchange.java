package dev.glovebox.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.glovebox.gateway.policy.Action;
import io.netty.buffer.Unpooled;
import io.netty.channel.socket.SocketChannel;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.DefaultLastHttpContent;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpClientCodec;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpRequestDecoder;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseEncoder;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpStatusClass;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.handler.codec.http2.Http2StreamChannel;
import io.netty.util.ReferenceCountUtil;
import java.net.ProtocolException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One request and its response, over HTTP/1.1 or as a stream of HTTP/2. Both flow at once, each only as fast as its
 * reader takes it. A response that cannot be finished ends in a reset, and so never passes for whole.
 */
final class Exchange {
    static final String IDENTITY_HEADER = "vercel-sandbox-oidc-token";

    /** A guest that has closed its side may be waiting for the response, but more likely has gone: so much silence ends it. */
    private static final Duration HALF_CLOSED_PATIENCE = Duration.ofSeconds(5);

    /** What may have been written to a stream and still wait for its window. */
    private static final int STREAM_BYTES = 128 * 1024;

    private final Checkpoint checkpoint;
    private final Endpoint guest;
    private final Upstreams upstreams;
    private final GuestRequest request;
    private final Runnable awaitNext;
    private final List<Runnable> atEnd = new ArrayList<>();

    private Upstreams.@Nullable Lease lease;
    private @Nullable ResponseRelay response;
    private List<String> secrets = List.of();
    private boolean keepAlive;
    private boolean requestEnded;
    private boolean responseEnded;
    private boolean interim;
    private boolean upgraded;
    private boolean reusable;
    private Runnable cancelPatience = () -> {};
    private boolean over;
    private boolean moving;
    private boolean again;

    Exchange(Checkpoint checkpoint, Endpoint guest, Upstreams upstreams, HttpRequest head, Runnable awaitNext) {
        this.checkpoint = checkpoint;
        this.guest = guest;
        this.upstreams = upstreams;
        this.request = GuestRequest.take(head, guest.channel() instanceof Http2StreamChannel);
        this.awaitNext = awaitNext;
        this.keepAlive = request.keepAlive();
        this.requestEnded = head instanceof LastHttpContent || !request.wellFormed();
        atEnd.add(() -> ReferenceCountUtil.release(head));
    }

    void start(Requests requests) {
        guest.onChange(this::move);
        guarded(() -> {
            boolean reserved = reserve();
            if (!reserved && request.multiplexed()) {
                // Even a refusal would take memory until the guest chose to read it.
                requests.overLimit(Checkpoint.TOO_MANY);
                abort();
                return;
            }
            switch (!request.wellFormed()
                    ? requests.malformed()
                    : !reserved ? requests.overLimit(Checkpoint.TOO_MANY) : requests.decide(request.head())) {
                case Requests.Answer(Action.Respond answer) -> answer(answer);
                case Requests.Send send -> connect(send);
            }
        });
    }

    private boolean reserve() {
        if (!checkpoint.takeSocket()) {
            return false;
        }
        atEnd.add(checkpoint::giveBackSocket);
        int bytes = request.multiplexed() ? STREAM_BYTES : 0;
        return checkpoint.bytes.take(bytes) && atEnd.add(() -> checkpoint.bytes.giveBack(bytes));
    }

    private void connect(Requests.Send send) {
        secrets = send.secrets();
        atEnd.add(checkpoint.watch(firewall -> send.check().apply(firewall).allowed(), () -> {
            abort();
            checkpoint.record(
                    send.attempt().noting("cut by a change of policy"),
                    send.check().apply(checkpoint.firewall()));
        }));
        CompletableFuture<?> ready = send.audience() == null
                ? CompletableFuture.completedFuture(true)
                : checkpoint
                        .owner
                        .identityToken(send.audience())
                        .whenCompleteAsync((_, _) -> {}, checkpoint.loop)
                        .thenAccept(token -> {
                            request.head().headers().set(IDENTITY_HEADER, token);
                            secrets = Stream.concat(
                                            secrets.stream(), Stream.of(token.substring(token.lastIndexOf('.') + 1)))
                                    .toList();
                        });
        var _ = ready.thenCompose(_ -> upstreams.lease(send.destination()))
                .whenComplete((leased, failure) -> guarded(() -> {
                    if (failure != null) {
                        checkpoint.recordFailure(send.attempt(), send.verdict(), failure);
                        boolean refused = Refusal.causeOf(failure) instanceof Refusal;
                        answer(Requests.explanation(
                                refused ? 403 : 502,
                                (refused ? "refused this request to " : "cannot reach ")
                                        + send.destination().host() + ": " + Refusal.describe(failure)));
                    } else if (over) {
                        leased.endpoint().abort();
                    } else {
                        lease = leased;
                        atEnd.add(checkpoint.watch(
                                firewall -> send.destination()
                                        .check(firewall, leased.address())
                                        .allowed(),
                                this::abort));
                        checkpoint.record(send.attempt().at(leased.address()), send.verdict());
                        sendHead(leased.endpoint());
                    }
                }));
    }

    private void sendHead(Endpoint upstream) {
        ResponseRelay relay = new ResponseRelay(checkpoint, request, guest, secrets);
        response = relay;
        atEnd.add(relay::release);
        request.frame();
        upstream.write(ReferenceCountUtil.retain(request.head()));
        if (request.expectsContinue()) {
            guest.write(new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.CONTINUE));
        }
        upstream.onChange(this::move);
        move();
    }

    /** The rest of the request is read and dropped, since closing on unread bytes could destroy the answer. */
    private void answer(Action.Respond answer) {
        if (over) {
            return;
        }
        if (request.expectsContinue() && response == null) {
            // Its body may never come.
            requestEnded = true;
            keepAlive = false;
        }
        byte[] body = answer.body().getBytes(UTF_8);
        FullHttpResponse message = new DefaultFullHttpResponse(
                HttpVersion.HTTP_1_1,
                HttpResponseStatus.valueOf(answer.status()),
                request.isHead() ? Unpooled.EMPTY_BUFFER : Unpooled.wrappedBuffer(body));
        answer.headers().forEach(header -> message.headers().set(header.name(), header.value()));
        if (answer.status() != 204 && answer.status() != 304) {
            HttpUtil.setContentLength(message, body.length);
        }
        HttpUtil.setKeepAlive(message, keepAlive);
        guest.write(message);
        responseEnded = true;
        move();
    }

    private void move() {
        again = true;
        if (!moving) {
            moving = true;
            while (again && !over) {
                again = false;
                guarded(this::step);
            }
            moving = false;
        }
    }

    private void step() {
        Endpoint upstream = lease == null ? null : lease.endpoint();
        if (upstream != null && response != null) {
            moveResponse(upstream, response);
        }
        moveRequest(upstream);
        if (upstream != null) {
            upstream.flush();
        }
        guest.flush();
        if (over) {
            return;
        }
        if (requestEnded && responseEnded) {
            finish();
        } else if (!guest.channel().isActive() || (guest.hasEnded() && !requestEnded)) {
            abort();
        } else if (guest.hasEnded()) {
            cancelPatience.run();
            cancelPatience = checkpoint.after(HALF_CLOSED_PATIENCE, this::abort);
        }
    }

    private void moveRequest(@Nullable Endpoint upstream) {
        boolean dropping =
                responseEnded && (upstream == null || !upstream.channel().isActive());
        while (!over
                && !requestEnded
                && guest.peek() != null
                && (dropping || (upstream != null && upstream.hasRoom()))) {
            Object message = guest.poll();
            if (!(message instanceof HttpContent content)
                    || content.decoderResult().isFailure()) {
                ReferenceCountUtil.release(message);
                abort();
                return;
            }
            requestEnded = content instanceof LastHttpContent;
            if (dropping) {
                content.release();
            } else {
                // Without its trailers, which no rule has seen.
                requireNonNull(upstream).write(requestEnded ? new DefaultLastHttpContent(content.content()) : content);
            }
        }
    }

    private void moveResponse(Endpoint upstream, ResponseRelay relay) {
        try {
            while (!over && !responseEnded && guest.hasRoom() && upstream.peek() != null) {
                if (relay(upstream.peek(), relay)) {
                    ReferenceCountUtil.release(upstream.poll());
                }
            }
            if (!over && !responseEnded && upstream.hasEnded()) {
                throw new ProtocolException("the connection ended before the response did");
            }
        } catch (ProtocolException e) {
            boolean silent = upstream.hasEnded();
            upstream.abort();
            // A client that sees a kept connection close tries again, as it would have without the gateway.
            if (relay.hasStarted() || (requireNonNull(lease).reused() && !request.multiplexed() && silent)) {
                abort();
            } else {
                answer(Requests.explanation(502, "cannot pass on the response: " + e.getMessage()));
            }
        }
        if (responseEnded && !requestEnded && !upgraded) {
            upstream.abort();
        }
    }

    /** Returns whether the message has been used up. */
    private boolean relay(@Nullable Object message, ResponseRelay relay) throws ProtocolException {
        if (!(message instanceof HttpObject part) || part.decoderResult().isFailure()) {
            throw new ProtocolException("the response is malformed, or its head too large");
        }
        if (part instanceof HttpResponse head) {
            upgraded = head.status().code() == 101;
            if (upgraded && !(request.webSocket() && Heads.isWebSocketUpgrade(head))) {
                upgraded = false;
                throw new ProtocolException("the server switched protocols unasked");
            }
            interim = head.status().codeClass() == HttpStatusClass.INFORMATIONAL && !upgraded;
            if (!interim) {
                reusable = HttpUtil.isKeepAlive(head) && requestEnded && request.bodyWasSurelyRead(head.status());
                relay.head(head, keepAlive);
                responseEnded = head instanceof LastHttpContent;
            }
            return true;
        }
        if (interim) {
            return true;
        }
        boolean usedUp = relay.content(((HttpContent) part).content());
        if (usedUp && part instanceof LastHttpContent last) {
            relay.end(last.trailingHeaders());
            responseEnded = true;
        }
        return usedUp;
    }

    private void finish() {
        end();
        if (lease != null && upgraded) {
            tunnel(lease.endpoint());
            return;
        }
        if (lease != null && reusable && lease.endpoint().channel() instanceof SocketChannel) {
            upstreams.giveBack(lease);
        } else if (lease != null) {
            lease.endpoint().close();
        }
        if (request.multiplexed()) {
            // The stream closes by itself once its last frame has gone.
            guest.onChange(guest::discard);
        } else if (keepAlive) {
            awaitNext.run();
        } else {
            guest.close();
        }
    }

    private void tunnel(Endpoint upstream) {
        guest.onChange(() -> {});
        upstream.onChange(() -> {});
        upstream.remove(HttpClientCodec.class);
        guest.remove(HttpResponseEncoder.class);
        guest.remove(HttpRequestDecoder.class);
        Tunnel.join(checkpoint, guest, upstream, secrets);
    }

    private void abort() {
        end();
        guest.abort();
        if (lease != null) {
            lease.endpoint().abort();
        }
    }

    /** A WebSocket, or a stream whose last frames wait, stays watched and keeps its share for as long as it is open. */
    private void end() {
        if (!over) {
            over = true;
            cancelPatience.run();
            if (upgraded || request.multiplexed()) {
                guest.channel().closeFuture().addListener(_ -> atEnd.forEach(Runnable::run));
            } else {
                atEnd.forEach(Runnable::run);
            }
        }
    }

    private void guarded(Runnable action) {
        try {
            action.run();
        } catch (RuntimeException e) {
            Endpoint.log(e);
            abort();
        }
    }
}
