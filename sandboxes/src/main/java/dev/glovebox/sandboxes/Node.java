package dev.glovebox.sandboxes;

import dev.glovebox.machine.Machine;
import dev.glovebox.sandboxes.audit.AuditTrails;
import dev.glovebox.sandboxes.fleet.Fleet;
import dev.glovebox.store.Database;
import java.time.InstantSource;

/** What the parts of this server's sandbox layer share. */
record Node(
        Fleet fleet,
        Machine machine,
        SavedDisks disks,
        Database database,
        OutputStore output,
        AuditTrails trails,
        Limits limits,
        MemoryBudget memory,
        InstantSource clock,
        Timers timers) {
    String name() {
        return fleet.name();
    }
}
