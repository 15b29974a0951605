package dev.glovebox.store;

import java.io.IOException;

/** Ties a fleet to one kind of guest kernel. A node with the other could open none of the fleet's disks. */
public final class KernelMark {
    private static final String NAME = "guest kernel";

    private KernelMark() {}

    /** @param named whether the operator named this node's isolation, which then becomes the fleet's */
    public static void check(SealedTable table, boolean microVm, boolean named) throws IOException {
        String own = microVm ? "microVMs" : "gVisor";
        if (named) {
            table.setServerKey(NAME, own);
            return;
        }
        String fleets = table.setServerKeyIfAbsent(NAME, own);
        if (!fleets.equals(own)) {
            throw new IOException(
                    "this fleet runs sandboxes on %s, but this host would use %s, and disks open only under the kind of kernel that wrote them. Name the boundary with --isolation"
                            .formatted(fleets, own));
        }
    }
}
