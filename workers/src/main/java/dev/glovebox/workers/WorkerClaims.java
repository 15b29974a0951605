package dev.glovebox.workers;

import static java.util.Objects.requireNonNull;

import dev.glovebox.sandboxes.fleet.Fleet;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** Keeps each worker's background steps on one node at a time, where they share its turns and its pace. */
final class WorkerClaims {
    private record Shared(Fleet.Claim claim, int steps) {}

    private final Fleet fleet;
    private final Map<String, Shared> held = new HashMap<>();

    WorkerClaims(Fleet fleet) {
        this.fleet = fleet;
    }

    /** Returns false if another node has the worker. */
    synchronized boolean enter(String workerId) {
        Shared had = held.get(workerId);
        Optional<Shared> now = had != null
                ? Optional.of(new Shared(had.claim(), had.steps() + 1))
                : fleet.tryClaim("worker " + workerId).map(claim -> new Shared(claim, 1));
        now.ifPresent(shared -> held.put(workerId, shared));
        return now.isPresent();
    }

    synchronized void leave(String workerId) {
        Shared had = requireNonNull(held.remove(workerId));
        if (had.steps() > 1) {
            held.put(workerId, new Shared(had.claim(), had.steps() - 1));
        } else {
            had.claim().close();
        }
    }
}
