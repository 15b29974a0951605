package dev.glovebox.gateway;

import dev.glovebox.gateway.wire.Greeting;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.util.ReferenceCountUtil;
import java.io.ByteArrayOutputStream;
import java.util.function.Consumer;

/** Reads a copy of a connection's first bytes, as they pass, until it can say what they are. */
final class GreetingReader extends ChannelInboundHandlerAdapter {
    /** Each read parses all that came before it. */
    private static final int MAX_READS = 512;

    private final Consumer<Greeting> listener;
    private final ByteArrayOutputStream seen = new ByteArrayOutputStream();
    private int reads;
    private boolean done;

    /** @param listener is told before the last of the bytes is passed on; after PostgreSQL's request, it is told again */
    GreetingReader(Consumer<Greeting> listener) {
        this.listener = listener;
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        try {
            if (!done && message instanceof ByteBuf bytes) {
                seen.writeBytes(ByteBufUtil.getBytes(
                        bytes, bytes.readerIndex(), Math.min(bytes.readableBytes(), Greeting.MAX_BYTES)));
                Greeting greeting = ++reads > MAX_READS ? new Greeting.Other() : Greeting.of(seen.toByteArray());
                if (!(greeting instanceof Greeting.Incomplete)) {
                    seen.reset();
                    done = !(greeting instanceof Greeting.Postgres);
                    listener.accept(greeting);
                }
            }
        } catch (RuntimeException e) {
            ReferenceCountUtil.release(message);
            throw e;
        }
        context.fireChannelRead(message);
        if (done && !context.isRemoved()) {
            context.pipeline().remove(this);
        }
    }
}
