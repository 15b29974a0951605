package dev.glovebox.gateway;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.time.Duration;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Writes bytes to an endpoint with secrets masked. With no secrets it copies nothing. */
final class MaskedStream {
    private static final Duration QUIET = Duration.ofMillis(5);

    private final Checkpoint checkpoint;
    private final Endpoint to;
    private final @Nullable Mask mask;
    private final Function<ByteBuf, Object> asMessage;
    private Runnable cancelTimer = () -> {};

    MaskedStream(Checkpoint checkpoint, Endpoint to, List<String> secrets, Function<ByteBuf, Object> asMessage) {
        this.checkpoint = checkpoint;
        this.to = to;
        this.mask = secrets.isEmpty() ? null : new Mask(secrets);
        this.asMessage = asMessage;
    }

    /** It takes over the buffer, and the caller flushes. */
    void write(ByteBuf bytes) {
        if (!bytes.isReadable()) {
            bytes.release();
        } else if (mask == null) {
            to.write(asMessage.apply(bytes));
        } else {
            byte[] piece = ByteBufUtil.getBytes(bytes);
            bytes.release();
            cancelTimer.run();
            pass(mask.push(piece));
            if (mask.holdsBytes()) {
                awaitQuiet(mask);
            }
        }
    }

    void end() {
        cancelTimer.run();
        if (mask != null) {
            pass(mask.end());
        }
    }

    /** A pause that the guest causes by not reading is not the upstream's. */
    private void awaitQuiet(Mask holding) {
        boolean stalled = !to.hasRoom();
        cancelTimer = checkpoint.after(stalled ? QUIET.multipliedBy(20) : QUIET, () -> {
            if (!stalled && to.hasRoom()) {
                pass(holding.pause());
                to.flush();
            } else if (to.channel().isActive()) {
                awaitQuiet(holding);
            }
        });
    }

    private void pass(byte[] bytes) {
        if (bytes.length > 0) {
            to.write(asMessage.apply(Unpooled.wrappedBuffer(bytes)));
        }
    }
}
