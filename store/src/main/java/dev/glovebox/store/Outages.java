package dev.glovebox.store;

import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import org.slf4j.LoggerFactory;

/** Sees work through that nobody would ask for again. The work must be safe to repeat, and in no transaction. */
public final class Outages {
    private static final Duration PAUSE = Duration.ofSeconds(1);

    private Outages() {}

    /** Repeats it until the store has answered. */
    public static void outlast(Runnable work) {
        while (true) {
            try {
                work.run();
                return;
            } catch (RuntimeException e) {
                if (StoreUnavailableException.behind(e).isEmpty()) {
                    throw e;
                }
                LockSupport.parkNanos(PAUSE.toNanos());
            }
        }
    }

    /** Does it now, or else in the background once the store answers. */
    public static void nowOrLater(Runnable work) {
        try {
            work.run();
        } catch (StoreUnavailableException e) {
            repairAfter(e, work);
        }
    }

    /** If an outage is behind the failure, does the work in the background once that is over. */
    public static void repairAfter(Exception failure, Runnable work) {
        if (StoreUnavailableException.behind(failure).isPresent()) {
            Thread.ofVirtual()
                    .uncaughtExceptionHandler((_, e) -> LoggerFactory.getLogger(Outages.class)
                            .error("cannot finish what an outage of the store cut short", e))
                    .start(() -> outlast(work));
        }
    }
}
