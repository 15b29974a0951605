package dev.glovebox.gateway;

import io.netty.channel.Channel;
import io.netty.channel.ChannelInitializer;
import io.netty.handler.codec.http.HttpMessage;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpRequestDecoder;
import io.netty.handler.codec.http.HttpResponseEncoder;
import io.netty.handler.codec.http2.Http2FrameCodecBuilder;
import io.netty.handler.codec.http2.Http2Settings;
import io.netty.handler.ssl.SslHandler;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/** A guest's connection whose HTTP the gateway reads: plain, or TLS for a domain that has rules. */
final class HttpGate {
    static final int MAX_HEAD_BYTES = 32 * 1024;
    static final int MAX_LINE_BYTES = 16 * 1024;
    static final int CHUNK_BYTES = 64 * 1024;

    private static final int MAX_STREAMS = 100;
    private static final int WINDOW_BYTES = 128 * 1024;

    private final Checkpoint checkpoint;
    private final Endpoint guest;
    private final Upstreams upstreams;
    private final Requests requests;

    /** @param serverName null for plain HTTP */
    HttpGate(
            Checkpoint checkpoint,
            Dialer dialer,
            Endpoint guest,
            @Nullable String serverName,
            InetSocketAddress dialled) {
        this.checkpoint = checkpoint;
        this.guest = guest;
        this.upstreams = new Upstreams(checkpoint, dialer, guest);
        this.requests = new Requests(checkpoint, serverName, dialled);
    }

    void servePlain() {
        guest.decodeWith(new StrictRequestDecoder(), new HttpResponseEncoder());
        awaitRequest(guest);
    }

    void serveTls(SslHandler tls) {
        if (!guest.channel().isActive()) {
            guest.abort();
            return;
        }
        guest.decodeWith(tls);
        // Later, since the handler reports this in the middle of a read.
        tls.handshakeFuture()
                .addListener(handshake -> checkpoint.loop.execute(() -> {
                    if (!handshake.isSuccess()) {
                        guest.abort();
                    } else if (UpstreamTls.speaksHttp2(guest.channel())) {
                        serveStreams();
                    } else {
                        servePlain();
                    }
                }));
    }

    private void serveStreams() {
        Http2Connections.start(
                guest,
                Http2FrameCodecBuilder.forServer(),
                WINDOW_BYTES,
                new Http2Settings().maxConcurrentStreams(MAX_STREAMS),
                new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel stream) {
                        awaitRequest(StreamFrames.endpoint(stream, true, checkpoint));
                    }
                });
    }

    /** One at a time, so pipelined requests wait their turn unread. */
    private void awaitRequest(Endpoint from) {
        from.onChange(() -> {
            if (from.peek() instanceof HttpRequest head && from.hasRoom()) {
                from.poll();
                new Exchange(checkpoint, from, upstreams, head, () -> awaitRequest(from)).start(requests);
            } else if (from.hasEnded() || !from.channel().isActive()) {
                from.close();
            } else if (from.peek() != null && !(from.peek() instanceof HttpRequest)) {
                from.abort();
            }
        });
    }

    /** The library would let the chunks win, and an upstream might have let the length. */
    private static final class StrictRequestDecoder extends HttpRequestDecoder {
        StrictRequestDecoder() {
            super(BoundedHeaders.decoderConfig()
                    .setMaxInitialLineLength(MAX_LINE_BYTES)
                    .setMaxHeaderSize(MAX_HEAD_BYTES)
                    .setMaxChunkSize(CHUNK_BYTES));
        }

        @Override
        protected void handleTransferEncodingChunkedWithContentLength(HttpMessage message) {
            throw new IllegalArgumentException("both a length and chunks");
        }
    }
}
