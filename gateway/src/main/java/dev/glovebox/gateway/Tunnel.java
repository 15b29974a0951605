package dev.glovebox.gateway;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.socket.DuplexChannel;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.ReferenceCountUtil;
import java.time.Duration;
import java.util.List;

/** Copies bytes both ways until both directions have ended, and passes a reset on as a reset. */
final class Tunnel {
    /** How long a connection may be silent once one side has closed, since that side may be gone for good. */
    private static final Duration HALF_OPEN_PATIENCE = Duration.ofMinutes(5);

    private final Checkpoint checkpoint;
    private final Direction outward;
    private final Direction inward;
    private Runnable cancelTimer = () -> {};
    private boolean moving;
    private boolean again;

    private Tunnel(Checkpoint checkpoint, Endpoint guest, Endpoint upstream, List<String> secrets) {
        this.checkpoint = checkpoint;
        this.outward = new Direction(guest, upstream, List.of());
        this.inward = new Direction(upstream, guest, secrets);
    }

    /** @param secrets masked in what the guest receives */
    static void join(Checkpoint checkpoint, Endpoint guest, Endpoint upstream, List<String> secrets) {
        Tunnel tunnel = new Tunnel(checkpoint, guest, upstream, secrets);
        guest.onChange(tunnel::move);
        upstream.onChange(tunnel::move);
    }

    private void move() {
        again = true;
        if (moving) {
            return;
        }
        moving = true;
        try {
            while (again) {
                again = false;
                outward.move();
                inward.move();
            }
        } finally {
            moving = false;
        }
        cancelTimer.run();
        if (outward.ended && inward.ended) {
            outward.from.close();
            inward.from.close();
        } else if (outward.ended || inward.ended) {
            cancelTimer = checkpoint.after(HALF_OPEN_PATIENCE, this::abort);
        }
    }

    private void abort() {
        outward.ended = true;
        inward.ended = true;
        outward.from.abort();
        inward.from.abort();
    }

    private final class Direction {
        private final Endpoint from;
        private final Endpoint to;
        private final MaskedStream out;
        private boolean ended;

        Direction(Endpoint from, Endpoint to, List<String> secrets) {
            this.from = from;
            this.to = to;
            this.out = new MaskedStream(checkpoint, to, secrets, bytes -> bytes);
        }

        void move() {
            if (!to.channel().isActive()) {
                // It will never have room again.
                from.discard();
            }
            boolean wrote = false;
            while (!ended && to.hasRoom() && from.peek() != null) {
                Object message = from.poll();
                if (!(message instanceof ByteBuf bytes)) {
                    ReferenceCountUtil.release(message);
                    abort();
                    return;
                }
                out.write(bytes);
                wrote = true;
            }
            if (wrote) {
                to.flush();
            }
            if (ended) {
                return;
            }
            if ((from.hasEnded() && from.isBroken())
                    || (!to.channel().isActive()
                            && (to.hasEnded() || !from.channel().isActive()))) {
                if (from.isBroken() || to.isBroken()) {
                    abort();
                }
                ended = true;
            } else if (from.hasEnded()) {
                ended = true;
                out.end();
                endOutput();
            }
        }

        private void endOutput() {
            Channel channel = to.channel();
            channel.writeAndFlush(Unpooled.EMPTY_BUFFER).addListener(_ -> {
                var _ = channel.pipeline().get(SslHandler.class) == null
                        ? ((DuplexChannel) channel).shutdownOutput()
                        : channel.close();
            });
        }
    }
}
