package dev.glovebox.gateway;

import io.netty.handler.codec.DefaultHeaders;
import io.netty.handler.codec.http.DefaultHttpHeadersFactory;
import io.netty.handler.codec.http.HttpDecoderConfig;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpHeadersFactory;
import java.util.concurrent.atomic.AtomicInteger;

/** Limits the headers that a decoder collects. Tiny ones take 25 times their length, and nothing counts half a head. */
record BoundedHeaders(DefaultHttpHeadersFactory usual) implements HttpHeadersFactory {
    private static final int MAX_HEADERS = 256;

    static HttpDecoderConfig decoderConfig() {
        return new HttpDecoderConfig()
                .setHeadersFactory(new BoundedHeaders(DefaultHttpHeadersFactory.headersFactory()))
                .setTrailersFactory(new BoundedHeaders(DefaultHttpHeadersFactory.trailersFactory()));
    }

    @Override
    public HttpHeaders newHeaders() {
        AtomicInteger count = new AtomicInteger();
        DefaultHeaders.NameValidator<CharSequence> counting = name -> {
            usual.getNameValidator().validateName(name);
            if (count.incrementAndGet() > MAX_HEADERS) {
                throw new IllegalArgumentException("more than " + MAX_HEADERS + " headers");
            }
        };
        return usual.withNameValidator(counting).newHeaders();
    }

    @Override
    public HttpHeaders newEmptyHeaders() {
        return usual.newEmptyHeaders();
    }
}
