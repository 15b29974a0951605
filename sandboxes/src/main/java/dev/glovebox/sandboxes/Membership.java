package dev.glovebox.sandboxes;

import dev.glovebox.machine.MachineException;
import dev.glovebox.sandboxes.fleet.Journal;
import dev.glovebox.store.KeptDisk;
import dev.glovebox.store.Lease;
import dev.glovebox.store.Notice;
import dev.glovebox.store.Outages;
import dev.glovebox.store.Stores;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Gatherers;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What a server does because it is a node: from joining the fleet to leaving it. */
final class Membership {
    private static final Logger LOG = LoggerFactory.getLogger(Membership.class);
    private static final Duration JOURNAL_PERIOD = Duration.ofSeconds(2);
    private static final Duration LEFTOVERS_PERIOD = Duration.ofSeconds(10);
    private static final Duration SWEEP_PERIOD = Duration.ofMinutes(1);
    private static final int DISKS_AT_ONCE = 4;

    private interface Noting {
        void run() throws IOException;
    }

    private final Node node;
    private final Lease lease;
    private final Journal journal;
    private final Sessions sessions;
    private final Lifecycle lifecycle;
    private final Pool pool;
    private final LostNodes lostNodes;

    /** Before anything is recovered. */
    Membership(
            Node node,
            Lease lease,
            Journal journal,
            Sessions sessions,
            Lifecycle lifecycle,
            Networks networks,
            Snapshots snapshots,
            Pool pool)
            throws IOException {
        this.node = node;
        this.lease = lease;
        this.journal = journal;
        this.sessions = sessions;
        this.lifecycle = lifecycle;
        this.pool = pool;
        this.lostNodes = new LostNodes(node, lease, lifecycle.endings(), snapshots);
        try {
            if (lease.isFresh()) {
                node.machine().clearGuests();
            }
        } catch (MachineException e) {
            throw new IOException("cannot clear away the sandboxes that the fleet has given up: " + e.getMessage(), e);
        }
        lease.remember();
        new Fence(node, sessions, networks).start();
    }

    void start(Stores stores, Duration autosaveInterval) throws IOException {
        node.disks().store().checkForRestore();
        for (LiveSession live : sessions.all()) {
            lifecycle.custody().resume(live.session().sandboxId());
        }
        if (stores.isFounder()) {
            // Until they end, the bucket has no version of the drives that they write.
            lifecycle.endAll(new Notice(null, "the server joined a fleet"));
            saveAllDisks();
            handOverRest();
            stores.openToFleet();
        }
        offerRoom();
        Timers timers = node.timers();
        timers.every(lease.period().dividedBy(2), this::offerRoom);
        timers.every(lease.period(), lostNodes::look);
        timers.every(JOURNAL_PERIOD, journal::sendChanged);
        timers.every(LEFTOVERS_PERIOD, this::handOverRest);
        timers.every(
                LEFTOVERS_PERIOD, () -> node.fleet().takeTurnAt("deletions", lifecycle.deletions()::finishAbandoned));
        timers.every(LEFTOVERS_PERIOD, () -> note(lease::rememberExpiry));
        timers.every(SWEEP_PERIOD, node.disks().store()::sweep);
        new Autosaver(node, sessions, autosaveInterval).start();
    }

    /** Waits until the blob store has all that this node's sessions left, and throws if one cannot be saved. */
    void leave() {
        Outages.outlast(() -> {
            lifecycle.endAll(Lifecycle.SHUT_DOWN);
            handOverRest();
        });
        node.disks().store().checkForRestore();
        lease.close();
        Outages.outlast(() -> lostNodes.clearAway(node.name()));
        note(lease::forget);
    }

    private static void note(Noting noting) {
        try {
            noting.run();
        } catch (IOException e) {
            LOG.warn("cannot note this node's lease in its data directory: {}", e.getMessage());
        }
    }

    /** Spares make way for callers, so they count as room. */
    private void offerRoom() {
        try {
            node.fleet()
                    .offerRoom(
                            sessions.all().size(),
                            node.machine().describeHost().room()
                                    + pool.figures().ready());
        } catch (MachineException e) {
            node.fleet().offerRoom(sessions.all().size(), 0);
        }
    }

    private void handOverRest() {
        try {
            lifecycle
                    .custody()
                    .handOverRest(
                            sessions.all().stream()
                                    .map(live -> live.session().sandboxId())
                                    .collect(Collectors.toSet()),
                            sandbox -> lifecycle.lock(sandbox.project(), sandbox.name()));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void saveAllDisks() {

        long saved = Stream.iterate(
                        KeptDisk.after(node.database(), "", 1000),
                        batch -> !batch.isEmpty(),
                        batch -> KeptDisk.after(node.database(), batch.getLast().id(), 1000))
                .flatMap(List::stream)
                .gather(Gatherers.mapConcurrent(DISKS_AT_ONCE, this::save))
                .filter(done -> done)
                .count();
        LOG.info("the blob store has this server's {} disks now", saved);
    }

    private boolean save(KeptDisk disk) {
        try {
            if (!node.disks().store().isSaved(disk.id())) {
                node.disks().save(disk.project(), disk.id(), disk.base());
            }
            return true;
        } catch (MachineException e) {
            if (e.kind() != MachineException.Kind.NO_DISK) {
                throw ApiException.of("save the disk " + disk.id(), e);
            }
            LOG.warn("the disk {} is missing from the data directory", disk.id());
            return false;
        }
    }
}
