package dev.glovebox.workers;

import dev.glovebox.sandboxes.MemoryBudget;
import dev.glovebox.sandboxes.Sandboxes;
import dev.glovebox.sandboxes.fleet.Fleet;
import dev.glovebox.store.Database;
import dev.glovebox.store.Worker;
import java.time.Instant;
import java.time.InstantSource;

/** What the parts of the workers layer share. */
record Platform(Sandboxes sandboxes, Database database, Vault vault, States states, InstantSource clock) {
    Fleet fleet() {
        return sandboxes.fleet();
    }

    /**
     * Counts what a background step has loaded: its worker, and that much text in the forms in which it is sent on.
     * A step that is refused is taken again later.
     */
    MemoryBudget.Reservation hold(Worker worker, long characters) {
        MemoryBudget.Reservation memory = sandboxes.memory().open(worker.project(), MemoryBudget.Use.WORKERS);
        memory.add(worker.heapBytes() + 6 * characters);
        return memory;
    }

    Instant now() {
        return clock.instant();
    }
}
