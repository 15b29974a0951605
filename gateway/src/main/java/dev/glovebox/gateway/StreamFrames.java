package dev.glovebox.gateway;

import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.http2.DefaultHttp2WindowUpdateFrame;
import io.netty.handler.codec.http2.Http2DataFrame;
import io.netty.handler.codec.http2.Http2HeadersFrame;
import io.netty.handler.codec.http2.Http2StreamChannelOption;
import io.netty.handler.codec.http2.Http2StreamFrameToHttpObjectCodec;
import io.netty.util.ReferenceCountUtil;

/**
 * Stands first on each HTTP/2 stream. The library would queue a stream's frames, unseen and without limit, while nothing
 * reads them. So a stream is always read, into its {@link Endpoint}, and is held back by its window alone.
 */
final class StreamFrames extends ChannelInboundHandlerAdapter {
    /** A frame is a slice, and keeps the whole buffer that it came in. */
    private static final int COPIED_BYTES = 8192;

    private StreamFrames() {}

    static Endpoint endpoint(Channel stream, boolean server, Checkpoint checkpoint) {
        stream.config().setOption(Http2StreamChannelOption.AUTO_STREAM_FLOW_CONTROL, false);
        stream.pipeline().addLast(new StreamFrames(), new Http2StreamFrameToHttpObjectCodec(server));
        return Endpoint.of(stream, checkpoint);
    }

    /** Lets the peer send that much more. */
    static void consumed(Channel stream, int bytes) {
        if (bytes > 0 && stream.isActive()) {
            var _ = stream.writeAndFlush(new DefaultHttp2WindowUpdateFrame(bytes));
        }
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object frame) {
        if (frame instanceof Http2DataFrame data) {
            int length = data.content().readableBytes();
            consumed(context.channel(), data.initialFlowControlledBytes() - length);
            context.fireChannelRead(
                    length < COPIED_BYTES ? data.replace(Unpooled.copiedBuffer(data.content())) : data.retain());
        } else if (frame instanceof Http2HeadersFrame) {
            context.fireChannelRead(frame);
        }
        ReferenceCountUtil.release(frame);
    }
}
