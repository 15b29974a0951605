package dev.glovebox.server;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.gateway.policy.Header;
import java.io.IOException;
import java.io.InputStream;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.stream.Collectors;
import org.eclipse.jetty.http.HttpException;
import org.eclipse.jetty.http.HttpField;
import org.eclipse.jetty.http.HttpFields;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.HttpParser;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.http.HttpVersion;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.HttpStream;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.BufferUtil;
import org.jspecify.annotations.Nullable;

/** Passes one request on, over a connection of its own, and streams the response back. */
final class Exchange implements HttpParser.ResponseHandler {
    static final int MAX_HEAD_BYTES = 32 * 1024;
    static final int CHUNK_BYTES = 32 * 1024;

    /** Each takes about 100 bytes of the heap, however short it is. */
    private static final int MAX_HEADERS = 256;

    /** Where the response goes. */
    interface Answer {
        void head(int status, HttpFields headers);

        /** Sends it at once, and the head before it. */
        void write(ByteBuffer bytes) throws IOException;
    }

    /** @param length -1 if it is chunked, or there is none */
    record Body(InputStream content, long length, boolean chunked) {}

    private final Upstream link;
    private final String method;
    private final Answer answer;
    private final HttpParser parser = new HttpParser(this, MAX_HEAD_BYTES);
    private final HttpFields.Mutable received = HttpFields.build();
    private int status;
    private @Nullable ByteBuffer content;
    private boolean headArrived;
    private boolean complete;
    private boolean malformed;
    private boolean headWaits;

    Exchange(Upstream link, String method, Answer answer) {
        this.link = link;
        this.method = method;
        this.answer = answer;
    }

    /** For a request that no servlet has seen. It may be for a WebSocket. */
    static void pass(Upstream link, Request request, Response response, String target, HttpFields.Mutable headers)
            throws IOException {
        boolean webSocket = headers.contains(HttpHeader.UPGRADE, "websocket")
                && request.getMethod().equals("GET");
        boolean handedOver = false;
        try {
            // A quiet stream is ended by the link's own, longer, patience.
            request.addIdleTimeoutListener(_ -> false);
            Exchange exchange = new Exchange(link, request.getMethod(), answering(response));
            ByteBuffer rest = exchange.run(
                    target,
                    headers,
                    new Body(
                            Content.Source.asInputStream(request),
                            request.getLength(),
                            headers.contains(HttpHeader.TRANSFER_ENCODING)),
                    webSocket);
            if (exchange.status == HttpStatus.SWITCHING_PROTOCOLS_101) {
                response.getHeaders().put(HttpHeader.CONNECTION, "Upgrade").put(HttpHeader.UPGRADE, "websocket");
                request.setAttribute(HttpStream.UPGRADE_CONNECTION_ATTRIBUTE, new Tunnel(request, rest, link));
                handedOver = true;
            }
        } finally {
            if (!handedOver) {
                link.release();
            }
        }
    }

    /** Returns the bytes that came after the response. */
    ByteBuffer run(String target, HttpFields.Mutable headers, Body body, boolean webSocket) throws IOException {
        sendHead(target, headers, webSocket, body.chunked(), body.length());
        if (body.chunked() || body.length() > 0) {
            Thread.ofVirtual().start(() -> sendBody(body.content(), body.chunked()));
        }
        return receive(webSocket);
    }

    private static Answer answering(Response response) {
        return new Answer() {
            @Override
            public void head(int status, HttpFields headers) {
                response.setStatus(status);
                headers.forEach(response.getHeaders()::add);
            }

            @Override
            public void write(ByteBuffer bytes) throws IOException {
                Content.Sink.write(response, false, bytes);
            }
        };
    }

    private void sendHead(String target, HttpFields.Mutable headers, boolean webSocket, boolean chunked, long length)
            throws IOException {
        stripHop(headers).remove(HttpHeader.EXPECT).put(HttpHeader.CONNECTION, webSocket ? "Upgrade" : "close");
        if (webSocket) {
            headers.put(HttpHeader.UPGRADE, "websocket");
        }
        if (chunked) {
            headers.put(HttpHeader.TRANSFER_ENCODING, "chunked");
        } else if (length >= 0) {
            headers.put(HttpHeader.CONTENT_LENGTH, length);
        }
        String fields = headers.stream()
                .map(field -> field.getName() + ": " + field.getValue() + "\r\n")
                .collect(Collectors.joining());
        link.send(UTF_8.encode(method + " " + target + " HTTP/1.1\r\n"), ISO_8859_1.encode(fields + "\r\n"));
    }

    private void sendBody(InputStream body, boolean chunked) {
        byte[] chunk = new byte[CHUNK_BYTES];
        try {
            for (int length = 0; length >= 0; ) {
                length = body.read(chunk);
                ByteBuffer bytes = ByteBuffer.wrap(chunk, 0, Math.max(length, 0));
                if (chunked && length != 0) {
                    link.send(
                            US_ASCII.encode(Integer.toHexString(bytes.remaining()) + "\r\n"),
                            bytes,
                            US_ASCII.encode("\r\n"));
                } else {
                    link.send(bytes);
                }
            }
        } catch (IOException | RuntimeException e) {
            // The other end must not take part of a body for all of it.
            link.abort();
        }
    }

    private ByteBuffer receive(boolean webSocket) throws IOException {
        ByteBuffer buffer = ByteBuffer.allocate(CHUNK_BYTES).limit(0);
        parser.setHeadResponse(method.equals("HEAD"));
        for (boolean ended = false; ; ) {
            boolean paused = parser.parseNext(buffer);
            if (malformed || (!paused && ended) || (status == HttpStatus.SWITCHING_PROTOCOLS_101 && !webSocket)) {
                throw new ProtocolException("the response is malformed, or was cut short");
            }
            boolean interim = HttpStatus.isInformational(status) && status != HttpStatus.SWITCHING_PROTOCOLS_101;
            if (headArrived && !interim) {
                passHead();
            }
            headArrived = false;
            if (content != null) {
                headWaits = false;
                answer.write(content);
                content = null;
            }
            if (complete && !interim) {
                return buffer;
            } else if (complete) {
                complete = false;
                received.clear();
                parser.reset();
                parser.setHeadResponse(method.equals("HEAD"));
            } else if (!paused && !buffer.hasRemaining()) {
                if (headWaits && !link.hasMore() && parser.inContentState()) {
                    headWaits = false;
                    answer.write(BufferUtil.EMPTY_BUFFER);
                }
                int length = link.read(buffer.array());
                buffer.position(0).limit(Math.max(length, 0));
                ended = length < 0;
                if (ended) {
                    parser.atEOF();
                }
            }
        }
    }

    private void passHead() {
        long length = parser.isChunking() ? -1 : received.getLongField(HttpHeader.CONTENT_LENGTH);
        stripHop(received).remove(HttpHeader.DATE);
        if (length >= 0) {
            received.put(HttpHeader.CONTENT_LENGTH, length);
        } else if (parser.isChunking()) {
            // Or a caller that keeps no connection would take a cut for the end.
            received.put(HttpHeader.TRANSFER_ENCODING, "chunked");
        }
        answer.head(status, received);
        headWaits = true;
    }

    private static HttpFields.Mutable stripHop(HttpFields.Mutable headers) {
        headers.getCSV(HttpHeader.CONNECTION, false).forEach(headers::remove);
        Header.HOP_BY_HOP.forEach(headers::remove);
        return headers;
    }

    @Override
    public void startResponse(HttpVersion version, int code, @Nullable String reason) {
        status = code;
    }

    @Override
    public void parsedHeader(HttpField field) {
        malformed |= received.size() == MAX_HEADERS;
        if (!malformed) {
            received.add(field);
        }
    }

    @Override
    public boolean headerComplete() {
        headArrived = true;
        return true;
    }

    @Override
    public boolean content(ByteBuffer bytes) {
        content = bytes;
        return true;
    }

    @Override
    public boolean contentComplete() {
        return false;
    }

    @Override
    public boolean messageComplete() {
        complete = true;
        return true;
    }

    @Override
    public void earlyEOF() {
        malformed = true;
    }

    @Override
    public void badMessage(HttpException failure) {
        malformed = true;
    }
}
