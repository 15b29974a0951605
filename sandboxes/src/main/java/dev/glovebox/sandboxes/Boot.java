package dev.glovebox.sandboxes;

import dev.glovebox.gateway.CertificateAuthority;
import dev.glovebox.machine.DataSize;
import dev.glovebox.machine.GuestSpec;
import dev.glovebox.machine.MachineException;
import dev.glovebox.sandboxes.agent.Agent;
import dev.glovebox.sandboxes.agent.GuestError;
import dev.glovebox.sandboxes.audit.AuditTrail;
import dev.glovebox.store.Sandbox;
import dev.glovebox.store.Session;
import dev.glovebox.store.Storage;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Takes a session that is pending to where it can run commands. {@link Lifecycle} clears up if this fails. */
final class Boot {
    private final Node node;
    private final Networks networks;
    private final Drives drives;
    private final Dozes dozes;

    Boot(Node node, Networks networks, Drives drives, Dozes dozes) {
        this.dozes = dozes;
        this.node = node;
        this.networks = networks;
        this.drives = drives;
    }

    /** @param cpuMillis what it took before it ran anything for its owner */
    record Done(String sealedAuthority, long cpuMillis) {}

    Done run(Sandbox sandbox, LiveSession live, Origin origin, @Nullable Source source)
            throws MachineException, IOException {
        Session session = live.session();
        if (origin.memory() != null) {
            return runClone(sandbox, live, origin.memory());
        }
        Spare spare = origin.spare();
        String sealed = spare == null ? boot(sandbox, live, origin) : networks.takeOver(sandbox, live, spare);
        long cpuMillis = spare == null ? node.machine().measure(session.id()).cpuMillis() : spare.cpuMillis();
        if (spare != null) {
            live.setPreloaded(spare.preloaded());
            live.setFirstTurn(() -> dozes.awaitTurn(live, cpuMillis));
        }
        if (source != null) {
            node.database()
                    .usage()
                    .begin(sandbox, session.id(), cpuMillis, node.clock().instant());
            // Until the session runs, when its own policy is applied.
            networks.widen(sandbox, source::policyOver);
            source.fetch(node, live);
        }
        return new Done(sealed, cpuMillis);
    }

    /** For a guest that has just booted. */
    void configure(LiveSession live, List<Storage.Mount> mounts) throws IOException {
        live.agent().configure(live.user(), node.limits().guest().processes(), node.clock(), Lifecycle.BOOT_DEADLINE);
        for (int i = 0; i < mounts.size(); i++) {
            try {
                live.agent().mount(i, mounts.get(i).path(), mounts.get(i).frozen(), false);
            } catch (GuestError e) {
                throw new IOException(
                        "cannot mount drive '%s' at %s: %s"
                                .formatted(mounts.get(i).drive(), mounts.get(i).path(), e.getMessage()),
                        e);
            }
        }
    }

    /** Returns the authority sealed. */
    private String boot(Sandbox sandbox, LiveSession live, Origin origin) throws MachineException, IOException {
        Session session = live.session();
        CompletableFuture<CertificateAuthority> authority = networks.newAuthority();
        try (var _ = node.disks().fetch(origin.diskId());
                Drives.Attached attached = drives.attach(sandbox, live)) {
            node.machine()
                    .start(new GuestSpec(
                            session.id(),
                            sandbox.id(),
                            origin.diskId(),
                            origin.base().imageId(),
                            session.vcpus(),
                            DataSize.megabytes(session.memoryMegabytes()),
                            attached.disks()));
        }
        configure(live, sandbox.settings().storage().mounts());
        return networks.open(sandbox, live, authority.join());
    }

    /** Its programs are held until the last step, by when it has its own policy and meter. */
    private Done runClone(Sandbox sandbox, LiveSession live, Origin.Memory memory)
            throws MachineException, IOException {
        String id = live.session().id();
        live.trail().allowed(AuditTrail.Kind.LIFECYCLE, "it is a live clone of " + memory.sourceName());
        node.machine().startClone(memory.captureId(), id, sandbox.id());
        String sealed = networks.inherit(sandbox, live, memory.authority());
        long cpuMillis = node.machine().measure(id).cpuMillis();
        node.database().usage().begin(sandbox, id, cpuMillis, node.clock().instant());
        live.carryOn(Agent.Past.CLONED, memory.agentKey());
        return new Done(sealed, cpuMillis);
    }
}
