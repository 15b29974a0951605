package dev.glovebox.sandboxes;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.machine.Machine;
import dev.glovebox.machine.MachineException;
import dev.glovebox.sandboxes.audit.AuditTrails;
import dev.glovebox.sandboxes.fleet.Fleet;
import dev.glovebox.store.Database;
import dev.glovebox.store.Project;
import java.time.InstantSource;
import java.util.UUID;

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
    /** Tells the helper whose guest it is, without waiting. */
    void assign(String guestId, Project project) {
        Project payer = project.principal();
        Timers.now(() -> {
            try {
                machine.setProject(
                        guestId, UUID.nameUUIDFromBytes((payer.team() + "/" + payer.name()).getBytes(UTF_8)));
            } catch (MachineException _) {
                // The helper has gone, and the next server tells the next one.
            }
        });
    }

    String name() {
        return fleet.name();
    }
}
