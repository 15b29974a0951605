package dev.glovebox.gateway;

import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ServerChannel;
import io.netty.channel.SimpleChannelInboundHandler;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Hands each message of a socket that serves many peers to an action. A failure with one does not close the socket. */
final class Receiver<T> extends SimpleChannelInboundHandler<T> {
    private static final Logger LOG = LoggerFactory.getLogger(Receiver.class);

    private final Consumer<T> action;

    Receiver(Class<T> type, Consumer<T> action) {
        super(type);
        this.action = action;
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, T message) {
        action.accept(message);
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        LOG.debug("dropped a packet or connection", cause);
        if (context.channel() instanceof ServerChannel listener && cause instanceof IOException) {
            // It is out of descriptors, and would spin.
            listener.config().setAutoRead(false);
            var _ = context.executor().schedule(() -> listener.config().setAutoRead(true), 1, TimeUnit.SECONDS);
        }
    }
}
