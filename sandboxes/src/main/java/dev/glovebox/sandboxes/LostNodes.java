package dev.glovebox.sandboxes;

import static java.util.Objects.requireNonNullElse;

import dev.glovebox.store.AutosaveTable.Autosave;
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
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Gives up the nodes whose leases are overdue, and ends what they had. Any node does it, and several may at once. */
final class LostNodes {
    private static final Logger LOG = LoggerFactory.getLogger(LostNodes.class);

    private final Node node;
    private final Database database;
    private final Lease lease;
    private final Endings endings;
    private final Snapshots snapshots;

    LostNodes(Node node, Lease lease, Endings endings, Snapshots snapshots) {
        this.snapshots = snapshots;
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
            goBack(sandbox, session);
            node.disks().store().forget(Snapshot.idFor(session.id()));
        }
    }

    /** Ends a session that ran, and makes a snapshot of what {@link Autosaver} had saved of it. */
    private void goBack(Sandbox sandbox, Session session) {
        Instant started = requireNonNullElse(session.startedAt(), session.createdAt());
        Autosave last = database.autosaves().take(session.id()).orElse(new Autosave(started, 0));
        String autosaveId = Snapshot.autosaveIdFor(session.id());
        boolean persistent = sandbox.settings().persistent();
        boolean hasDrives = !database.drives().writtenBy(session.id()).isEmpty();
        String files;
        if (persistent && node.disks().store().isSaved(autosaveId)) {
            snapshots.record(autosaveId, sandbox, session, last.bytes(), false, null);
            files = "its files went back to %s, in the snapshot %s".formatted(seconds(last.savedAt()), autosaveId);
        } else {
            node.disks().store().forget(autosaveId);
            files = sandbox.currentSnapshotId() == null
                    ? "all its files went with it, as none had been saved"
                    : "its files went back to %s, in the snapshot %s"
                            .formatted(seconds(started), sandbox.currentSnapshotId());
        }
        String drives = hasDrives ? "; the drives that it wrote went back to " + seconds(last.savedAt()) : "";
        endings.record(
                sandbox,
                session,
                StopReason.ERROR,
                new Notice(Notice.Limit.NODE_LOST, "the node that ran the sandbox was lost, and " + files + drives));
        if (!sandbox.project().isAnnex() && (persistent || hasDrives || sandbox.currentSnapshotId() != null)) {
            database.autosaves().addLoss(session.id());
        }
    }

    private static Instant seconds(Instant time) {
        return time.truncatedTo(ChronoUnit.SECONDS);
    }
}
