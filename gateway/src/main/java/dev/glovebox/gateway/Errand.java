package dev.glovebox.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.gateway.policy.Header;
import dev.glovebox.gateway.policy.HostNames;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.DefaultFullHttpRequest;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.HttpClientCodec;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.util.ReferenceCountUtil;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.ProtocolException;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** An HTTPS request that the server makes itself, to an address that a tenant chose. It follows no redirect. */
public record Errand(String method, URI url, List<Header> headers, String body) {
    private static final Duration PATIENCE = Duration.ofSeconds(60);
    private static final int MAX_REPLY_BYTES = 1024 * 1024;

    /** @param retryAfter the header; empty if there is none */
    public record Reply(int status, String retryAfter, String body) {}

    @Override
    public String toString() {
        return method + " " + url.getHost();
    }

    Reply run(Checkpoint checkpoint, Dialer dialer) throws IOException {
        String host = Optional.ofNullable(url.getHost())
                .filter(_ -> "https".equalsIgnoreCase(url.getScheme()))
                .flatMap(HostNames::normal)
                .orElseThrow(() -> new IOException("only https URLs with a host name can be reached"));
        int port = url.getPort() < 0 ? 443 : url.getPort();
        try {
            return CompletableFuture.supplyAsync(() -> checkpoint.firewall().lookUp(host), checkpoint.loop)
                    .thenComposeAsync(
                            verdict -> verdict.allowed()
                                    ? dialer.dial(host, port, (firewall, address) -> firewall.connect(host, address))
                                    : CompletableFuture.failedFuture(new Refusal(verdict, null)),
                            checkpoint.loop)
                    .thenCompose(dialled -> dialer.secure(dialled, host, port, false))
                    .thenCompose(dialled -> exchange(dialled.endpoint(), port == 443 ? host : host + ":" + port))
                    .orTimeout(PATIENCE.toMillis(), TimeUnit.MILLISECONDS)
                    .join();
        } catch (CompletionException e) {
            throw new IOException("cannot reach " + host + ": " + Refusal.describe(e));
        } finally {
            checkpoint.await(checkpoint::close);
        }
    }

    private CompletableFuture<Reply> exchange(Endpoint server, String authority) {
        URI ascii = URI.create(url.toASCIIString());
        FullHttpRequest request = new DefaultFullHttpRequest(
                HttpVersion.HTTP_1_1,
                HttpMethod.valueOf(method),
                (ascii.getRawPath().isEmpty() ? "/" : ascii.getRawPath())
                        + (ascii.getRawQuery() == null ? "" : "?" + ascii.getRawQuery()),
                Unpooled.wrappedBuffer(body.getBytes(UTF_8)));
        request.headers()
                .set("Host", authority)
                .set("User-Agent", "Glovebox")
                .set("Accept", "application/json")
                .set("Connection", "close")
                .set("Content-Length", request.content().readableBytes());
        headers.forEach(header -> request.headers().set(header.name(), header.value()));

        CompletableFuture<Reply> reply = new CompletableFuture<>();
        ByteArrayOutputStream content = new ByteArrayOutputStream();
        AtomicReference<@Nullable HttpResponse> head = new AtomicReference<>();
        server.decodeWith(new HttpClientCodec());
        server.send(request);
        server.onChange(() -> {
            for (Object message;
                    !reply.isDone() && (message = server.poll()) != null;
                    ReferenceCountUtil.release(message)) {
                if (message instanceof HttpResponse response) {
                    head.set(response);
                }
                if (message instanceof HttpContent piece) {
                    content.writeBytes(ByteBufUtil.getBytes(piece.content()));
                }
                HttpResponse response = head.get();
                if (content.size() > MAX_REPLY_BYTES
                        || !(message instanceof HttpObject part)
                        || part.decoderResult().isFailure()) {
                    reply.completeExceptionally(new ProtocolException("its reply is malformed, or larger than 1 MiB"));
                } else if (message instanceof LastHttpContent
                        && response != null
                        && response.status().code() >= 200) {
                    reply.complete(new Reply(
                            response.status().code(),
                            response.headers().get("Retry-After", ""),
                            content.toString(UTF_8)));
                }
            }
            if (server.hasEnded() || server.isBroken()) {
                reply.completeExceptionally(new ProtocolException("it closed the connection before it had answered"));
            }
            if (reply.isDone()) {
                server.abort();
            }
        });
        return reply;
    }
}
