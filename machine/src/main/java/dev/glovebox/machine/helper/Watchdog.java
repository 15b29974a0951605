package dev.glovebox.machine.helper;

import dev.glovebox.machine.GuestEnding;
import java.io.IOException;
import java.time.Duration;

/**
 * Ends guests that the kernel alone would leave in a bad state: those whose runtime ran into its cgroup's limits, and
 * those whose disk has lost a write.
 */
record Watchdog(Guests guests) implements Runnable {
    static final Duration PERIOD = Duration.ofSeconds(1);

    @Override
    public void run() {
        for (Guest guest : guests.all()) {
            try {
                GuestEnding.Cause cause = guest.cause();
                if (cause != null) {
                    guest.kill(cause);
                }
                guest.letDieIfKilled();
            } catch (IOException _) {
                // The guest is being made or cleared away. If it stays, the next round sees it.
            }
        }
    }
}
