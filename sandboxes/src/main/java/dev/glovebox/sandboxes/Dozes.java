package dev.glovebox.sandboxes;

import dev.glovebox.machine.MachineException;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/** Takes the CPU from guests in which only the agent runs. Awake, gVisor needs a fiftieth of a core to do nothing. */
final class Dozes {
    private static final Duration PERIOD = Duration.ofMillis(500);
    /** For a guest that had a program with no command. */
    private static final Duration SECOND_LOOK = Duration.ofSeconds(10);

    private static final Duration TURN_STEP = Duration.ofMillis(100);
    private static final int MAX_TURN_STEPS = 10;

    private static final Duration LONGEST_QUEUE = Duration.ofSeconds(20);

    private final Semaphore turns = new Semaphore(Runtime.getRuntime().availableProcessors(), true);
    private final Node node;
    private final Sessions sessions;
    private final Networks networks;
    private final Map<LiveSession, Instant> notBefore = new ConcurrentHashMap<>();

    Dozes(Node node, Sessions sessions, Networks networks) {
        this.node = node;
        this.sessions = sessions;
        this.networks = networks;
    }

    void start() {
        node.timers().every(PERIOD, this::look);
    }

    /**
     * Lets a burst of spares wake a few at a time. gVisor's threads spin while they wait for each other, so many guests
     * on one core take far longer together than one after another. Returns what to run when the first command has ended.
     */
    Runnable awaitTurn(LiveSession live) {
        try {
            if (!turns.tryAcquire(LONGEST_QUEUE.toMillis(), TimeUnit.MILLISECONDS)) {
                return () -> {};
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return () -> {};
        }
        CountDownLatch over = new CountDownLatch(1);
        Timers.now(() -> keepTurn(live.session().id(), over));
        return () -> {
            over.countDown();
            if (turns.hasQueuedThreads()
                    && live.presence().isAwake()
                    && notBefore.putIfAbsent(live, Instant.MAX) == null) {
                Timers.now(() -> offer(live));
            }
        };
    }

    /** Only while the guest is busy: one that waits for something is in nobody's way. */
    private void keepTurn(String id, CountDownLatch over) {
        try {
            long before = -TURN_STEP.toMillis();
            for (int step = 0;
                    step < MAX_TURN_STEPS && !over.await(TURN_STEP.toMillis(), TimeUnit.MILLISECONDS);
                    step++) {
                long used = node.machine().measure(id).cpuMillis();
                if (used - before < TURN_STEP.toMillis() / 10) {
                    break;
                }
                before = used;
            }
        } catch (MachineException | InterruptedException _) {
            // That ends the turn too.
        } finally {
            turns.release();
        }
    }

    private void look() {
        Instant now = node.clock().instant();
        notBefore.values().removeIf(now::isAfter);
        for (LiveSession live : sessions.all()) {
            if (!live.agent().sleep().isDozing()
                    && live.presence().isUnusedSince(now.minus(PERIOD))
                    && !live.hasCommands()
                    && notBefore.putIfAbsent(live, Instant.MAX) == null) {
                Timers.now(() -> offer(live));
            }
        }
    }

    private void offer(LiveSession live) {
        String id = live.session().id();
        Duration wait = SECOND_LOOK;
        try {
            // A program that has ended may have left its kernel something to send.
            if (!node.database().sessions().isRunning(id)
                    || networks.isInUse(id)
                    || live.agent().dozeIfAlone()) {
                wait = Duration.ZERO;
            }
        } catch (IOException | MachineException _) {
            // It is stopping, or its agent is of an earlier release.
        } finally {
            notBefore.put(live, node.clock().instant().plus(wait));
        }
    }
}
