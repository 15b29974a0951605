package dev.glovebox.sandboxes;

import dev.glovebox.machine.MachineException;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Takes the CPU from guests in which only the agent runs. Awake, gVisor needs a fiftieth of a core to do nothing. */
final class Dozes {
    private static final Duration PERIOD = Duration.ofMillis(500);
    /** For a guest that had a program with no command. */
    private static final Duration SECOND_LOOK = Duration.ofSeconds(10);

    private final Turns turns = new Turns(Runtime.getRuntime().availableProcessors());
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

    /** For a spare's first command. Returns what to run when that has ended. */
    Runnable awaitTurn(LiveSession live, long cpuMillisSoFar) {
        Runnable endTurn =
                turns.await(() -> node.machine().measure(live.session().id()).cpuMillis(), cpuMillisSoFar);
        return () -> {
            endTurn.run();
            if (turns.hasQueue() && live.presence().isAwake() && notBefore.putIfAbsent(live, Instant.MAX) == null) {
                Timers.now(() -> offer(live));
            }
        };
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
