package dev.glovebox.gateway;

import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpStatusClass;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import java.util.List;
import java.util.Set;

/** How a guest framed a request. Reading that strips it from the head, so that nothing of it is passed on as it came. */
record GuestRequest(
        HttpRequest head,
        boolean wellFormed,
        boolean multiplexed,
        long length,
        boolean chunked,
        boolean keepAlive,
        boolean oldVersion,
        boolean webSocket,
        boolean expectsContinue,
        boolean wantsTrailers) {
    private static final Set<HttpMethod> WITH_BODY = Set.of(HttpMethod.POST, HttpMethod.PUT, HttpMethod.PATCH);

    static GuestRequest take(HttpRequest head, boolean multiplexed) {
        HttpHeaders headers = head.headers();
        List<String> codings = headers.getAll(HttpHeaderNames.TRANSFER_ENCODING);
        List<String> lengths = headers.getAll(HttpHeaderNames.CONTENT_LENGTH);
        boolean oldVersion = !head.protocolVersion().equals(HttpVersion.HTTP_1_1);
        boolean chunked = codings.size() == 1
                && codings.getFirst().equalsIgnoreCase("chunked")
                && lengths.isEmpty()
                && !oldVersion;
        boolean sized = lengths.size() == 1 && lengths.getFirst().matches("\\d{1,18}");
        boolean wellFormed =
                head.decoderResult().isSuccess() && (chunked || codings.isEmpty()) && (sized || lengths.isEmpty());
        long length = sized ? Long.parseLong(lengths.getFirst()) : -1;
        GuestRequest request = new GuestRequest(
                head,
                wellFormed,
                multiplexed,
                length,
                chunked,
                wellFormed && !oldVersion && HttpUtil.isKeepAlive(head),
                oldVersion,
                Heads.isWebSocketUpgrade(head)
                        && head.method().equals(HttpMethod.GET)
                        && !chunked
                        && length <= 0
                        && !multiplexed,
                HttpUtil.is100ContinueExpected(head),
                headers.containsValue(HttpHeaderNames.TE, HttpHeaderValues.TRAILERS, true));
        Heads.stripHop(headers);
        headers.remove(HttpHeaderNames.EXPECT);
        return request;
    }

    /** Frames the head for the next hop. */
    void frame() {
        head.setProtocolVersion(HttpVersion.HTTP_1_1);
        if (chunked) {
            HttpUtil.setTransferEncodingChunked(head, true);
        } else if (length >= 0 || WITH_BODY.contains(head.method())) {
            head.headers().set("Content-Length", Math.max(length, 0));
        }
        if (webSocket) {
            Heads.markWebSocketUpgrade(head);
        }
        if (wantsTrailers) {
            head.headers().set(HttpHeaderNames.TE, HttpHeaderValues.TRAILERS);
        }
    }

    boolean isHead() {
        return head.method().equals(HttpMethod.HEAD);
    }

    /**
     * A server that ignored a body would read it as the start of the next request, and could be made to store that
     * request's secret where the guest can read it. So a connection is used again only if it surely did not.
     */
    boolean bodyWasSurelyRead(HttpResponseStatus status) {
        return (!chunked && length <= 0)
                || (WITH_BODY.contains(head.method()) && status.codeClass() == HttpStatusClass.SUCCESS);
    }
}
