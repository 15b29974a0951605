package dev.glovebox.gateway;

import java.util.concurrent.atomic.AtomicLong;

/**
 * One sandbox's share of something that all draw on. The last quarter of the pool goes only to those that hold little,
 * so that a few greedy sandboxes cannot leave the others with none.
 */
final class Quota {
    private static final int SMALL_SHARE = 32;

    record Pool(long size, AtomicLong used) {
        Pool(long size) {
            this(size, new AtomicLong());
        }
    }

    private final Pool pool;
    private final long limit;
    private long held;

    Quota(Pool pool, long limit) {
        this.pool = pool;
        this.limit = limit;
    }

    boolean isUnused() {
        return held == 0;
    }

    boolean take(long amount) {
        long room = held + amount <= limit / SMALL_SHARE ? pool.size() : pool.size() / 4 * 3;
        if (held + amount > limit || pool.used().get() + amount > room) {
            return false;
        }
        held += amount;
        pool.used().addAndGet(amount);
        return true;
    }

    void giveBack(long amount) {
        held -= amount;
        pool.used().addAndGet(-amount);
    }
}
