package dev.glovebox.gateway;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufHolder;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.ChannelPipeline;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.SocketChannel;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpMessage;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http2.Http2StreamChannel;
import io.netty.util.ReferenceCountUtil;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A connection or an HTTP/2 stream, with what has been read from it and not yet used.
 *
 * <p>This is all of the gateway's flow control. Its user takes a message only when the other side {@linkplain #hasRoom
 * has room}, and nothing more is read while one waits. A read that cannot be declined, such as the rest of a socket's
 * buffer after its peer has closed, counts against the sandbox's quota, and so does what has been written and has not gone.
 */
final class Endpoint extends ChannelInboundHandlerAdapter {
    private static final Logger LOG = LoggerFactory.getLogger(Endpoint.class);
    private static final long MESSAGE_OVERHEAD_BYTES = 1024;

    private static final int HEADER_OVERHEAD_BYTES = 128;

    private record Held(Object message, long cost, int contentBytes) {}

    private final Channel channel;
    private final Buffers bytes;
    private final Deque<Held> inbox = new ArrayDeque<>();
    private Runnable listener = () -> {};
    private boolean inputEnded;
    private boolean broken;
    private boolean finished;
    private boolean notifying;
    private boolean changedMeanwhile;

    private Endpoint(Channel channel, Buffers bytes) {
        this.channel = channel;
        this.bytes = bytes;
    }

    /** Its owner must in the end {@link #close} or {@link #abort} it, whatever the peer does. */
    static Endpoint of(Channel channel, Checkpoint checkpoint) {
        Endpoint endpoint = new Endpoint(channel, checkpoint.bytes);
        if (channel instanceof SocketChannel) {
            channel.config()
                    .setOptions(Map.of(
                            ChannelOption.ALLOW_HALF_CLOSURE,
                            true,
                            ChannelOption.TCP_NODELAY,
                            true,
                            ChannelOption.SO_KEEPALIVE,
                            true));
        }
        channel.pipeline().addLast(Endpoint.class.getName(), endpoint);
        return endpoint;
    }

    /** Closes at once, past every handler that would first say goodbye. A TCP peer gets a reset. */
    static void reset(Channel channel) {
        if (channel instanceof SocketChannel && channel.isOpen()) {
            channel.config().setOption(ChannelOption.SO_LINGER, 0);
        }
        ChannelHandlerContext first = channel.pipeline().firstContext();
        var _ = first == null ? channel.close() : first.close();
    }

    /** Without its message, in which a decoder may quote a secret. A guest can cause any number, so only when debugging. */
    static void log(Throwable failure) {
        if (LOG.isDebugEnabled()) {
            LOG.debug(
                    "a connection failed with {} at {}",
                    failure.getClass().getName(),
                    List.of(failure.getStackTrace()));
        }
    }

    Channel channel() {
        return channel;
    }

    /** The listener runs now, and whenever a message, room or the end arrives. It never runs within itself. */
    void onChange(Runnable next) {
        listener = next;
        changed();
    }

    @Nullable
    Object peek() {
        Held first = inbox.peek();
        return first == null ? null : first.message();
    }

    /** The message is the caller's to release. */
    @Nullable
    Object poll() {
        Held first = inbox.poll();
        if (first == null) {
            return null;
        }
        bytes.giveBack(first.cost());
        if (channel instanceof Http2StreamChannel) {
            StreamFrames.consumed(channel, first.contentBytes());
        } else if (inbox.isEmpty() && !channel.config().isAutoRead()) {
            // Later, since a handler could deliver its next message before the caller has dealt with this one.
            channel.eventLoop().execute(this::adjustReading);
        }
        return first.message();
    }

    void discard() {
        for (Object message; (message = poll()) != null; ) {
            ReferenceCountUtil.release(message);
        }
    }

    /** Whether every message has been taken, and no more will come. */
    boolean hasEnded() {
        return inputEnded && inbox.isEmpty();
    }

    boolean inputHasEnded() {
        return inputEnded;
    }

    long waitingBytes() {
        return inbox.stream()
                .mapToLong(held -> held.message() instanceof ByteBuf buffer ? buffer.readableBytes() : 0)
                .sum();
    }

    boolean isBroken() {
        return broken;
    }

    boolean hasRoom() {
        return channel.isWritable();
    }

    void write(Object message) {
        long cost = cost(message);
        if (!bytes.take(cost)) {
            ReferenceCountUtil.release(message);
            fail();
            return;
        }
        channel.write(message).addListener(written -> {
            bytes.giveBack(cost);
            if (!written.isSuccess()) {
                fail();
            }
        });
    }

    void flush() {
        channel.flush();
    }

    void send(Object message) {
        write(message);
        flush();
    }

    /** Adds handlers, and gives them the bytes that were waiting. */
    void decodeWith(ChannelHandler... handlers) {
        List<Object> waiting = Stream.generate(this::poll).limit(inbox.size()).toList();
        ChannelPipeline pipeline = channel.pipeline();
        if (pipeline.context(this) == null) {
            waiting.forEach(ReferenceCountUtil::release);
            return;
        }
        Runnable before = listener;
        listener = () -> {};
        ChannelHandler entrance = new ChannelInboundHandlerAdapter();
        pipeline.addBefore(Endpoint.class.getName(), null, entrance);
        ChannelHandlerContext context = pipeline.context(entrance);
        Stream.of(handlers).forEach(handler -> pipeline.addBefore(Endpoint.class.getName(), null, handler));
        waiting.forEach(context::fireChannelRead);
        context.fireChannelReadComplete();
        if (!context.isRemoved()) {
            pipeline.remove(entrance);
        }
        listener = before;
    }

    void remove(Class<? extends ChannelHandler> handler) {
        if (channel.pipeline().get(handler) != null) {
            channel.pipeline().remove(handler);
        }
    }

    /** Closes once what was written has gone. */
    void close() {
        if (finish()) {
            if (channel instanceof SocketChannel) {
                channel.writeAndFlush(Unpooled.EMPTY_BUFFER).addListener(ChannelFutureListener.CLOSE);
            } else {
                var _ = channel.close();
            }
        }
    }

    void abort() {
        finish();
        reset(channel);
    }

    private boolean finish() {
        boolean first = !finished;
        finished = true;
        inputEnded = true;
        listener = () -> {};
        discard();
        return first;
    }

    private static long cost(Object message) {
        return MESSAGE_OVERHEAD_BYTES
                + switch (message) {
                    case ByteBuf buffer -> buffer.capacity();
                    case HttpMessage head ->
                        head.headers().entries().stream()
                                .mapToInt(header -> HEADER_OVERHEAD_BYTES
                                        + header.getKey().length()
                                        + header.getValue().length())
                                .sum();
                    case ByteBufHolder holder -> holder.content().capacity();
                    default -> 0;
                };
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        long cost = cost(message);
        if (finished || broken) {
            ReferenceCountUtil.release(message);
        } else if (bytes.take(cost)) {
            inbox.add(new Held(
                    message,
                    cost,
                    message instanceof HttpContent part ? part.content().readableBytes() : 0));
            // A head and its end come from one read, and go on in one write if both are here.
            if (!(message instanceof HttpObject)) {
                changed();
            }
        } else {
            ReferenceCountUtil.release(message);
            fail();
        }
    }

    @Override
    public void channelReadComplete(ChannelHandlerContext context) {
        changed();
    }

    @Override
    public void channelWritabilityChanged(ChannelHandlerContext context) {
        changed();
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        if (event instanceof ChannelInputShutdownEvent) {
            inputEnded = true;
            changed();
        }
        ReferenceCountUtil.release(event);
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        inputEnded = true;
        changed();
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        log(cause);
        fail();
    }

    private void fail() {
        broken = true;
        inputEnded = true;
        reset(channel);
        changed();
    }

    private void changed() {
        changedMeanwhile = true;
        if (notifying) {
            return;
        }
        notifying = true;
        try {
            while (changedMeanwhile) {
                changedMeanwhile = false;
                try {
                    listener.run();
                } catch (RuntimeException e) {
                    log(e);
                    changedMeanwhile = !broken;
                    broken = true;
                    inputEnded = true;
                    discard();
                    reset(channel);
                }
            }
        } finally {
            notifying = false;
        }
        adjustReading();
    }

    private void adjustReading() {
        channel.config().setAutoRead(inbox.isEmpty() || channel instanceof Http2StreamChannel);
    }

    /** Reads on although messages wait, for a user that bounds them itself. */
    void readMore() {
        channel.read();
    }
}
