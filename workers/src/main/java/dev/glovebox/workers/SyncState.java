package dev.glovebox.workers;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonAutoDetect;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Where one sync stands. It is stored as JSON, in the same transaction as each page's rows. */
@JsonAutoDetect(fieldVisibility = JsonAutoDetect.Visibility.ANY)
final class SyncState {
    private static final Duration FIRST_RETRY = Duration.ofSeconds(30);
    private static final Duration LONGEST_RETRY = Duration.ofMinutes(15);
    private static final Duration AFTER_OUR_FAULT = Duration.ofSeconds(5);
    private static final Duration SHORTEST_GAP = Duration.ofSeconds(1);

    /** What the worker last returned as nextState, as JSON. */
    @Nullable
    String cursor;

    /** The cycle in progress. */
    Syncs.@Nullable Cycle cycle;

    Syncs.@Nullable Cycle last;
    long started;

    /** The worker's version and revision when the cycle began. */
    int version;

    long firstRevision;

    /** Whether a trigger started the cycle, so that it goes on while the schedule is paused. */
    boolean triggered;

    /** Whether a trigger waits for a cycle to start. */
    boolean requested;

    boolean paused;

    /** Cycles in a row. */
    int failures;

    /** Runs in a row. */
    int rateLimits;

    /** Runs in a row that failed through the server, and why the last did. */
    int holdUps;

    @Nullable
    String heldUp;

    Instant notBefore = Instant.EPOCH;

    @Nullable
    Instant succeededAt;

    @Nullable
    Instant dueAt(Capability.Sync sync) {
        if (requested || (cycle != null && (triggered || !paused))) {
            return notBefore;
        }
        Long interval = sync.intervalMillis();
        if (paused || interval == null) {
            return null;
        }
        if (last == null) {
            return notBefore;
        }
        long gap = failures == 0
                ? Math.max(interval, SHORTEST_GAP.toMillis())
                : Math.min(
                        FIRST_RETRY.toMillis() << Math.min(failures - 1, 20),
                        Math.max(interval, LONGEST_RETRY.toMillis()));
        return Collections.max(List.of(notBefore, requireNonNull(last.endedAt()).plusMillis(gap)));
    }

    void holdUp(Failure failure, Instant now) {
        notBefore = now.plus(AFTER_OUR_FAULT.multipliedBy(1L << Math.min(holdUps++, 6)));
        heldUp = failure.message();
    }

    void release() {
        holdUps = 0;
        heldUp = null;
    }

    /** @param failure null if it succeeded */
    void end(Capability.Sync sync, @Nullable Failure failure, Instant now) {
        Syncs.Cycle ended = requireNonNull(cycle);
        last = new Syncs.Cycle(
                ended.number(), ended.startedAt(), now, ended.pages(), ended.upserts(), ended.deletes(), failure);
        cycle = null;
        rateLimits = 0;
        failures = failure == null ? 0 : failures + 1;
        succeededAt = failure == null ? now : succeededAt;
        cursor = sync.replaces() ? null : cursor;
    }
}
