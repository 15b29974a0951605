package dev.glovebox.sandboxes;

import dev.glovebox.gateway.CertificateAuthority;
import dev.glovebox.machine.Image;
import dev.glovebox.store.Secret;
import dev.glovebox.store.SpareTable;
import org.jspecify.annotations.Nullable;

/** A guest that has booted and has had no owner and no network. It dozes. */
record Spare(
        SpareTable.Names names,
        Secret agentKey,
        CertificateAuthority authority,
        DeadEnd link,
        long cpuMillis,
        @Nullable Preloaded preloaded) {
    /**
     * All that is settled when a guest boots.
     *
     * @param diskId what its disk starts as; null for an empty one
     * @param first a command that may be started before anyone asks for it
     */
    record Kind(
            Image image,
            @Nullable String diskId,
            int vcpus,
            int megabytes,
            @Nullable Invocation first) {}

    /** A command that runs in it, none of whose output has been acknowledged. */
    record Preloaded(Invocation invocation, String commandId) {}

    /** Then what it has loaded may depend on the refusal. */
    boolean triedTheNetwork() {
        return preloaded != null && link.owner().wasTried();
    }
}
