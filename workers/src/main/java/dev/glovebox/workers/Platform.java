package dev.glovebox.workers;

import dev.glovebox.sandboxes.Sandboxes;
import dev.glovebox.sandboxes.fleet.Fleet;
import dev.glovebox.store.Database;
import java.time.Instant;
import java.time.InstantSource;

/** What the parts of the workers layer share. */
record Platform(Sandboxes sandboxes, Database database, Vault vault, States states, InstantSource clock) {
    Fleet fleet() {
        return sandboxes.fleet();
    }

    Instant now() {
        return clock.instant();
    }
}
