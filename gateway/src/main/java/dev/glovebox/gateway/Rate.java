package dev.glovebox.gateway;

import dev.glovebox.gateway.policy.Verdict;
import java.time.InstantSource;

/** Allows so much a second, and a burst after a quiet time. For one thread. */
final class Rate {
    private final long perSecond;
    private final long burst;
    private final String what;
    private final InstantSource clock;
    private double left;
    private long updated;

    Rate(long perSecond, long burst, String what, InstantSource clock) {
        this.perSecond = perSecond;
        this.burst = burst;
        this.what = what;
        this.clock = clock;
        this.left = (double) burst;
        this.updated = clock.millis();
    }

    boolean take() {
        long now = clock.millis();
        left = Math.min((double) burst, left + Math.max(0, now - updated) * perSecond / 1000.0);
        updated = now;
        if (left < 1) {
            return false;
        }
        left--;
        return true;
    }

    /** For what is known only afterwards. It may leave a debt. */
    void charge(long amount) {
        left -= (double) amount;
    }

    Verdict denial() {
        return Verdict.deny("limit of " + perSecond + " " + what + " a second");
    }
}
