package dev.glovebox.gateway;

import io.netty.channel.ChannelHandler;
import io.netty.handler.codec.http2.DefaultHttp2WindowUpdateFrame;
import io.netty.handler.codec.http2.Http2FrameCodec;
import io.netty.handler.codec.http2.Http2FrameCodecBuilder;
import io.netty.handler.codec.http2.Http2MultiplexHandler;
import io.netty.handler.codec.http2.Http2Settings;

/** Sets up HTTP/2 on either side. */
final class Http2Connections {
    /** Large, so that one stream that is not being read never holds up the others. Each stream's own window bounds it. */
    private static final int CONNECTION_WINDOW_BYTES = 1 << 30;

    private Http2Connections() {}

    static void start(
            Endpoint connection,
            Http2FrameCodecBuilder builder,
            int windowBytes,
            Http2Settings settings,
            ChannelHandler forNewStreams) {
        Http2FrameCodec codec = builder.initialSettings(
                        settings.initialWindowSize(windowBytes).maxHeaderListSize(HttpGate.MAX_HEAD_BYTES))
                .gracefulShutdownTimeoutMillis(0)
                .build();
        connection.decodeWith(codec, new Http2MultiplexHandler(forNewStreams));
        connection.send(new DefaultHttp2WindowUpdateFrame(CONNECTION_WINDOW_BYTES));
        connection.onChange(() -> {
            // The codec has dealt with the frames that are not a stream's.
            connection.discard();
            if (connection.hasEnded()) {
                connection.close();
            }
        });
    }
}
