package dev.glovebox.sandboxes;

import dev.glovebox.machine.Machine;
import dev.glovebox.sandboxes.audit.AuditTrails;
import dev.glovebox.store.Database;
import java.time.InstantSource;

/** What the parts of this server's sandbox layer share. */
record Node(
        String name,
        Machine machine,
        Database database,
        OutputStore output,
        AuditTrails trails,
        Limits limits,
        InstantSource clock,
        Timers timers) {}
