package dev.glovebox.gateway;

import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.util.ReferenceCountUtil;
import java.nio.channels.SocketChannel;
import java.util.function.BooleanSupplier;

/**
 * Drops what a socket has read unless a condition holds at that instant. A change of policy would come too late for a
 * process that was stalled, and wakes with packets waiting.
 */
@ChannelHandler.Sharable
final class Shutter extends ChannelInboundHandlerAdapter {
    private final BooleanSupplier open;

    Shutter(BooleanSupplier open) {
        this.open = open;
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        if (open.getAsBoolean()) {
            context.fireChannelRead(message);
            return;
        }
        ReferenceCountUtil.release(message);
        if (context.channel() instanceof SocketChannel) {
            Endpoint.reset(context.channel());
        }
    }
}
