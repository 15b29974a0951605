package dev.glovebox.sandboxes;

import dev.glovebox.machine.MachineException;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * While this node does not hold its lease, its sandboxes have no network and no CPU, since another node may be about to
 * resume them. If the lease turns out not to be lost, they carry on.
 */
final class Fence {
    private static final Logger LOG = LoggerFactory.getLogger(Fence.class);
    private static final Duration PERIOD = Duration.ofMillis(100);

    /** Whatever calls a guest's agent rouses it. */
    private static final int PERIODS_PER_FREEZE = 10;

    private final Node node;
    private final Sessions sessions;
    private final Networks networks;

    Fence(Node node, Sessions sessions, Networks networks) {
        this.node = node;
        this.sessions = sessions;
        this.networks = networks;
    }

    /** On a thread that waits for neither the database nor other work. */
    void start() {
        Thread.ofPlatform()
                .name("fence")
                .daemon()
                // Without this thread, only the end of the server takes the sandboxes' network away.
                .uncaughtExceptionHandler((_, e) -> {
                    System.err.println("glovebox: the fence failed: " + e);
                    Runtime.getRuntime().halt(1);
                })
                .start(() -> {
                    while (true) {
                        LockSupport.parkNanos(PERIOD.toNanos());
                        if (!node.fleet().holdsLease()) {
                            holdUntilRenewed();
                        }
                    }
                });
    }

    private void holdUntilRenewed() {
        networks.setCutOff(true);
        LOG.warn("this node cannot renew its lease, so its sandboxes are frozen and have no network");
        for (int periods = 0; !node.fleet().holdsLease(); periods++) {
            if (periods % PERIODS_PER_FREEZE == 0) {
                awake().forEach(this::freeze);
            }
            LockSupport.parkNanos(PERIOD.toNanos());
        }
        networks.setCutOff(false);
        sessions.all().stream()
                .filter(live ->
                        !live.presence().isPaused() && !live.agent().sleep().isDozing())
                .forEach(live -> Timers.now(() -> rouse(live)));
        LOG.warn("this node has renewed its lease, and its sandboxes carry on");
    }

    /** One that is being stopped or paused is let finish. */
    private Stream<LiveSession> awake() {
        return sessions.all().stream().filter(live -> live.presence().isAwake());
    }

    private void freeze(LiveSession live) {
        try {
            node.machine().doze(live.session().id(), true);
        } catch (MachineException _) {
            // It has not started yet, or has ended.
        }
    }

    private static void rouse(LiveSession live) {
        try {
            var _ = live.agent().programsCpuMillis();
        } catch (IOException _) {
            // The attempt has done it.
        }
    }
}
