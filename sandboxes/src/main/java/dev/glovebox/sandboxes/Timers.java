package dev.glovebox.sandboxes;

import dev.glovebox.store.StoreUnavailableException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs actions at set times, each on a virtual thread of its own. */
final class Timers {
    private static final Logger LOG = LoggerFactory.getLogger(Timers.class);

    private final InstantSource clock;
    private final ScheduledThreadPoolExecutor scheduler = new ScheduledThreadPoolExecutor(
            1, Thread.ofPlatform().name("timers").daemon().factory());

    Timers(InstantSource clock) {
        this.clock = clock;
        scheduler.setRemoveOnCancelPolicy(true);
    }

    /** Returns what cancels it. */
    Runnable at(Instant when, Runnable action) {
        Future<?> timer = scheduler.schedule(
                () -> now(action), Duration.between(clock.instant(), when).toNanos(), TimeUnit.NANOSECONDS);
        return () -> timer.cancel(false);
    }

    /** The period is counted from the end of each run, which happens even if the one before failed. */
    void every(Duration period, Runnable action) {
        at(clock.instant().plus(period), () -> {
            try {
                action.run();
            } finally {
                every(period, action);
            }
        });
    }

    static Thread now(Runnable action) {
        return Thread.ofVirtual()
                .uncaughtExceptionHandler((_, e) -> {
                    // The store logs an outage, once.
                    if (StoreUnavailableException.behind(e).isEmpty()) {
                        LOG.error("a background task failed", e);
                    }
                })
                .start(action);
    }

    /** Tries every item; a failure is logged. */
    static <T> void inParallel(List<T> items, Consumer<T> action) {
        try {
            for (Thread thread :
                    items.stream().map(item -> now(() -> action.accept(item))).toList()) {
                thread.join();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
