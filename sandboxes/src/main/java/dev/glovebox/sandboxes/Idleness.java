package dev.glovebox.sandboxes;

import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.stream.Collectors;

/**
 * Pauses the sessions that have had no CPU use, connection or waiting caller for the operator's time. The guest says
 * what its programs use, because an idle runtime takes more than a light program; a lie only decides its own pause.
 */
final class Idleness {
    /** Of one core. An idle Node or JVM stays below it. */
    private static final double BUSY_SHARE = 0.005;

    private static final Duration LONGEST_PERIOD = Duration.ofSeconds(30);
    private static final Duration LONGEST_BACKOFF = Duration.ofHours(1);

    private final Node node;
    private final Sessions sessions;
    private final Lifecycle lifecycle;
    private final Networks networks;
    private final Pauses pauses;
    private final Duration patience;
    private final Map<LiveSession, Watch> watches = new HashMap<>();

    Idleness(Node node, Sessions sessions, Lifecycle lifecycle, Networks networks, Pauses pauses) {
        this.node = node;
        this.sessions = sessions;
        this.lifecycle = lifecycle;
        this.networks = networks;
        this.pauses = pauses;
        this.patience = Duration.ofMillis(node.limits().idlePauseMillis());
    }

    void start() {
        if (patience.isPositive()) {
            node.timers().every(Collections.min(List.of(patience.dividedBy(4), LONGEST_PERIOD)), this::look);
        }
    }

    /** Each on a thread of its own, so that a guest which is slow to answer holds up no other. */
    private void look() {
        Set<LiveSession> awake = sessions.all().stream()
                .filter(live -> !live.presence().isPaused())
                .collect(Collectors.toSet());
        watches.keySet().retainAll(awake);
        for (LiveSession live : sessions.isShuttingDown() ? Set.<LiveSession>of() : awake) {
            Watch watch = watches.computeIfAbsent(live, Watch::new);
            if (watch.turn.tryAcquire()) {
                Timers.now(() -> {
                    try {
                        watch.check();
                    } finally {
                        watch.turn.release();
                    }
                });
            }
        }
    }

    private final class Watch {
        private final Semaphore turn = new Semaphore(1);
        private final LiveSession live;
        private Instant sampled = node.clock().instant();
        private int cpuMillis;
        private Duration backoff = Duration.ZERO;

        Watch(LiveSession live) {
            this.live = live;
        }

        void check() {
            String id = live.session().id();
            Instant now = node.clock().instant();
            if (!live.presence().isUnusedSince(now)
                    || !node.database().sessions().isRunning(id)
                    || networks.isInUse(id)
                    || isBusy(now)) {
                live.presence().touch();
                return;
            }
            Instant since = now.minus(patience).minus(backoff);
            try {
                if (live.presence().isUnusedSince(since)) {
                    lifecycle.whileRunning(id, (_, _) -> pauses.pauseIfUnusedSince(live, since));
                }
            } catch (ApiException _) {
                // Its audit trail has the reason.
                backoff = Collections.min(List.of(backoff.multipliedBy(2).plus(patience), LONGEST_BACKOFF));
            }
        }

        private boolean isBusy(Instant now) {
            if (live.agent().sleep().isDozing()) {
                return false;
            }
            try {
                int total = live.agent().programsCpuMillis();
                boolean busy =
                        total - cpuMillis > Duration.between(sampled, now).toMillis() * BUSY_SHARE;
                cpuMillis = total;
                sampled = now;
                return busy;
            } catch (IOException unknown) {
                return true;
            }
        }
    }
}
