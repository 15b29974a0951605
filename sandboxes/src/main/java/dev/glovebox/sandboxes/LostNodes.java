package dev.glovebox.sandboxes;

import dev.glovebox.store.Database;
import dev.glovebox.store.Lease;
import dev.glovebox.store.Lock;
import dev.glovebox.store.NodeTable;
import dev.glovebox.store.Notice;
import dev.glovebox.store.Sandbox;
import dev.glovebox.store.Session;
import dev.glovebox.store.Snapshot;
import dev.glovebox.store.Status;
import dev.glovebox.store.StopReason;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Gives up the nodes whose leases are overdue, and ends what they had. Any node does it, and several may at once. */
final class LostNodes {
    private static final Logger LOG = LoggerFactory.getLogger(LostNodes.class);

    private final Node node;
    private final Database database;
    private final Lease lease;
    private final Endings endings;

    LostNodes(Node node, Lease lease, Endings endings) {
        this.node = node;
        this.database = node.database();
        this.lease = lease;
        this.endings = endings;
    }

    void look() {
        for (NodeTable.Member member : lease.members()) {
            if (!member.id().equals(node.name()) && (member.lost() || giveUp(member))) {
                database.nodes().shutOut(member);
                clearAway(member.id());
            }
        }
    }

    /** Its claims go last, so that nobody acts on a sandbox that it had half changed. */
    void clearAway(String lost) {
        database.sessions()
                .unfinished(lost)
                .forEach(session -> database.atomically(
                        Lock.sandbox(session.sandboxId()),
                        () -> database.sessions()
                                .find(session.id())
                                .filter(now -> now.stoppedAt() == null)
                                .ifPresent(this::end)));
        database.spares().of(lost).forEach(spare -> database.spares().delete(spare.sessionId()));
        for (String disk : database.looseDisks().of(lost)) {
            node.disks().store().forget(disk);
            database.looseDisks().remove(disk);
        }
        node.disks().store().forgetNode(lost);
        database.nodes().delete(lost);
    }

    private boolean giveUp(NodeTable.Member member) {
        boolean given = lease.silenceOf(member).compareTo(member.term()) >= 0
                && database.nodes().markLost(member);
        if (given) {
            LOG.warn(
                    "node {} at {} has not renewed its lease, and is given up for lost",
                    member.id(),
                    member.offer().address());
        }
        return given;
    }

    private void end(Session session) {
        Sandbox sandbox = database.sandboxes().find(session.sandboxId()).orElseThrow();
        if (sandbox.status() == Status.PENDING) {
            // Nobody was told that it exists.
            database.keptTrails()
                    .insert(
                            sandbox.id(),
                            sandbox.project(),
                            sandbox.name(),
                            0,
                            node.clock().instant());
            database.sandboxes().delete(sandbox.id());
        } else if (session.status() == Status.PENDING) {
            database.sessions().delete(session.id());
        } else {
            endings.record(sandbox, session, StopReason.ERROR, notice(sandbox));
            node.disks().store().forget(Snapshot.idFor(session.id()));
        }
    }

    static Notice notice(Sandbox sandbox) {
        return new Notice(
                Notice.Limit.NODE_LOST,
                "the node that ran the sandbox was lost, and with it "
                        + (sandbox.currentSnapshotId() == null
                                ? "all its files, as it had no snapshot yet"
                                : "what was written since the snapshot " + sandbox.currentSnapshotId()));
    }
}
