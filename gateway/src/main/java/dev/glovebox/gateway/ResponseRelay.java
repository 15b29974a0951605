package dev.glovebox.gateway;

import static java.util.Objects.requireNonNull;

import io.netty.buffer.ByteBuf;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.compression.ZlibCodecFactory;
import io.netty.handler.codec.compression.ZlibWrapper;
import io.netty.handler.codec.http.DefaultHttpContent;
import io.netty.handler.codec.http.DefaultLastHttpContent;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.util.ReferenceCountUtil;
import java.net.ProtocolException;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Passes one response on to the guest, with its secrets masked. */
final class ResponseRelay {
    /** One of these becomes at most a thousand times as much, which is all that is held beyond the guest's room. */
    private static final int COMPRESSED_SLICE_BYTES = 512;

    private final GuestRequest request;
    private final Endpoint guest;
    private final List<String> secrets;
    private final MaskedStream body;
    private @Nullable EmbeddedChannel inflater;
    private boolean started;

    ResponseRelay(Checkpoint checkpoint, GuestRequest request, Endpoint guest, List<String> secrets) {
        this.request = request;
        this.guest = guest;
        this.secrets = secrets;
        this.body = new MaskedStream(checkpoint, guest, secrets, DefaultHttpContent::new);
    }

    boolean hasStarted() {
        return started;
    }

    void head(HttpResponse head, boolean keepAlive) throws ProtocolException {
        int status = head.status().code();
        HttpHeaders headers = head.headers();
        boolean bodiless = request.isHead() || status == 101 || status == 204 || status == 304;
        long length = HttpUtil.isTransferEncodingChunked(head) ? -1 : HttpUtil.getContentLength(head, -1L);
        if (headers.getAll(HttpHeaderNames.TRANSFER_ENCODING).stream()
                .anyMatch(coding -> !coding.equalsIgnoreCase("chunked"))) {
            throw new ProtocolException("the response has a transfer coding that the gateway does not know");
        }
        if (!secrets.isEmpty()
                && !bodiless
                && length != 0
                && !(head instanceof LastHttpContent)
                && startInflating(headers)) {
            length = -1;
        }
        Heads.stripHop(headers);
        Heads.mask(headers, secrets);
        // The reason phrase is the upstream's text too.
        head.setStatus(HttpResponseStatus.valueOf(status)).setProtocolVersion(HttpVersion.HTTP_1_1);
        if (length >= 0) {
            headers.set("Content-Length", length);
        } else if (!bodiless && !request.oldVersion()) {
            HttpUtil.setTransferEncodingChunked(head, true);
        }
        if (status == 101) {
            Heads.markWebSocketUpgrade(head);
        } else if (!keepAlive) {
            headers.set("Connection", "close");
        }
        started = true;
        guest.write(ReferenceCountUtil.retain(head));
    }

    /** Uses some of the bytes, and returns whether that was the last of them. */
    boolean content(ByteBuf bytes) {
        if (inflater == null) {
            body.write(bytes.readRetainedSlice(bytes.readableBytes()));
        } else if (bytes.isReadable()) {
            inflater.writeInbound(bytes.readRetainedSlice(Math.min(bytes.readableBytes(), COMPRESSED_SLICE_BYTES)));
            for (ByteBuf plain; (plain = inflater.readInbound()) != null; ) {
                body.write(plain);
            }
        }
        return !bytes.isReadable();
    }

    void end(HttpHeaders trailers) {
        body.end();
        LastHttpContent last = new DefaultLastHttpContent();
        Heads.mask(last.trailingHeaders().set(trailers), secrets);
        guest.write(last);
    }

    void release() {
        if (inflater != null) {
            inflater.close().addListener(_ -> requireNonNull(inflater).releaseInbound());
        }
    }

    /** The request asked for no compression. What comes compressed all the same is unpacked, or not passed on. */
    private boolean startInflating(HttpHeaders headers) throws ProtocolException {
        String coding = String.join(",", headers.getAll(HttpHeaderNames.CONTENT_ENCODING))
                .toLowerCase(Locale.ROOT);
        ZlibWrapper wrapper = switch (coding) {
            case "", "identity" -> null;
            case "gzip", "x-gzip" -> ZlibWrapper.GZIP;
            case "deflate" -> ZlibWrapper.ZLIB_OR_NONE;
            default ->
                throw new ProtocolException("the response is compressed in a way that hides secrets from the mask");
        };
        if (wrapper != null) {
            inflater = new EmbeddedChannel(ZlibCodecFactory.newZlibDecoder(wrapper, 0));
            headers.remove(HttpHeaderNames.CONTENT_ENCODING);
        }
        return wrapper != null;
    }
}
