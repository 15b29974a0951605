package dev.glovebox.sandboxes;

import dev.glovebox.store.Lock;
import dev.glovebox.store.Page;
import dev.glovebox.store.Project;
import dev.glovebox.store.Sandbox;
import dev.glovebox.store.Session;
import dev.glovebox.store.Snapshot;
import dev.glovebox.store.SnapshotTable;
import dev.glovebox.store.Storage;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds, keeps and deletes snapshots. {@link Lifecycle} makes them. */
public final class Snapshots {
    static final Duration DEFAULT_LIFETIME = Duration.ofDays(30);

    private static final int MAX_SIBLINGS = 10;

    /** @param moreSiblings whether the list was cut short */
    public record TreeNode(Snapshot snapshot, List<Snapshot> siblings, boolean moreSiblings) {}

    /** @param more whether the line goes on after the last node */
    public record Tree(TreeNode anchor, List<TreeNode> line, boolean more) {}

    private final Node node;
    private final SnapshotTable table;
    private final LooseDisks disks;

    Snapshots(Node node, LooseDisks disks) {
        this.node = node;
        this.table = node.database().snapshots();
        this.disks = disks;
    }

    public Snapshot get(Project project, String id) {
        expire();
        return table.find(id)
                .filter(snapshot -> snapshot.project().equals(project))
                .orElseThrow(() -> new ApiException(ErrorCode.NOT_FOUND, "this project has no snapshot '" + id + "'"));
    }

    /** @param sandboxName null for those of all the project's sandboxes */
    public Page<Snapshot> list(Project project, @Nullable String sandboxName, Page.Request request) {
        expire();
        return table.list(
                project,
                sandboxName == null
                        ? null
                        : node.database()
                                .sandboxes()
                                .find(project, sandboxName)
                                .map(Sandbox::id)
                                .orElse("none"),
                request);
    }

    /** The line of its ancestors, or of each generation's newest descendant. */
    public Tree tree(Project project, String id, boolean ancestors, int limit) {
        Snapshot anchor = get(project, id);
        Function<Snapshot, Optional<Snapshot>> step = from -> ancestors
                ? Optional.ofNullable(from.parentId()).flatMap(table::find)
                : table.childrenOf(from.id(), 1).stream().findFirst();
        List<Snapshot> line = Stream.iterate(step.apply(anchor), Optional::isPresent, last -> last.flatMap(step))
                .flatMap(Optional::stream)
                .limit(limit + 1L)
                .toList();
        return new Tree(
                withSiblings(anchor),
                line.stream().limit(limit).map(this::withSiblings).toList(),
                line.size() > limit);
    }

    /** Sandboxes that were started from it have copies of their own. Safe to repeat. */
    public Snapshot delete(Project project, String id) {
        delete(get(project, id));
        return get(project, id);
    }

    /** One that can be started from. Using it renews it. */
    Snapshot use(Project project, String id) {
        Snapshot snapshot = get(project, id);
        renew(id);
        return snapshot;
    }

    static ApiException gone(String id) {
        return new ApiException(ErrorCode.SNAPSHOT_NOT_FOUND, "the snapshot " + id + " was deleted, or has expired");
    }

    /**
     * For the transaction that ends the session.
     *
     * @param lifetime null for the sandbox's
     */
    void record(Sandbox sandbox, Session session, long bytes, boolean manual, @Nullable Duration lifetime) {
        record(Snapshot.idFor(session.id()), sandbox, session, bytes, manual, lifetime);
    }

    void record(String id, Sandbox sandbox, Session session, long bytes, boolean manual, @Nullable Duration lifetime) {
        Instant now = node.clock().instant();
        Duration usual = chosenLifetime(sandbox.settings().storage()).orElse(manual ? DEFAULT_LIFETIME : null);
        table.insert(new Snapshot(
                id,
                sandbox.project(),
                sandbox.id(),
                session.id(),
                session.sourceSnapshotId(),
                sandbox.base(),
                manual,
                false,
                bytes,
                lifetime != null ? lifetime : usual,
                now,
                now,
                now));
        // A rollback that was asked for while the session ran is not undone by its end.
        if (manual || !session.rolledBack()) {
            node.database().sandboxes().setCurrentSnapshot(sandbox.id(), id);
        }
        table.startAgeing(sandbox.id(), DEFAULT_LIFETIME, now);
    }

    /** @param storage as it will be */
    void rollBack(Sandbox sandbox, Storage storage, String id) {
        Snapshot target = get(sandbox.project(), id);
        Instant now = node.clock().instant();
        node.database().atomically(Lock.sandbox(sandbox.id()), () -> {
            // With its lock, so that it is not evicted between this and the commit.
            node.database().atomically(Lock.disk(id), () -> renew(id));
            node.database().sandboxes().setCurrentSnapshot(sandbox.id(), id);
            node.database().sessions().markRolledBack(sandbox.sessionId(), now);
            if (!target.manual() && target.sandboxId().equals(sandbox.id())) {
                table.setLifetime(id, chosenLifetime(storage).orElse(null), now);
            }
            table.startAgeing(sandbox.id(), DEFAULT_LIFETIME, now);
        });
    }

    /** Applies keepLastSnapshots. What any sandbox would resume from is never evicted. */
    void evict(Sandbox sandbox) {
        Storage storage = sandbox.settings().storage();
        Storage.KeepLast keep = storage.keepLast();
        if (keep == null) {
            return;
        }
        Duration usual = storage.snapshotLifetimeMillis() == null
                ? DEFAULT_LIFETIME
                : Duration.ofMillis(storage.snapshotLifetimeMillis());
        Duration kept = keep.lifetimeMillis() == null ? null : Duration.ofMillis(keep.lifetimeMillis());
        table.of(sandbox.id()).stream()
                .skip(keep.count())
                .filter(snapshot -> !table.isCurrent(snapshot.id()))
                .forEach(evicted -> {
                    if (keep.deleteEvicted()) {
                        deleteUnlessCurrent(evicted);
                    } else if (kept != null && kept.equals(evicted.lifetime()) && !kept.equals(usual)) {
                        table.setLifetime(evicted.id(), usual, node.clock().instant());
                    }
                });
    }

    /** For a sandbox that has been deleted. */
    void deleteOrphansOf(Sandbox sandbox) {
        table.of(sandbox.id()).forEach(this::deleteUnlessCurrent);
    }

    void expire() {
        Instant now = node.clock().instant();
        for (Snapshot snapshot : table.expired(now)) {
            disks.releaseIf(snapshot.id(), () -> table.markDeletedIfExpired(snapshot.id(), now));
        }
    }

    private static Optional<Duration> chosenLifetime(Storage storage) {
        return Optional.ofNullable(storage.keepLast())
                .map(Storage.KeepLast::lifetimeMillis)
                .or(() -> Optional.ofNullable(storage.snapshotLifetimeMillis()))
                .map(Duration::ofMillis);
    }

    private void delete(Snapshot snapshot) {
        disks.release(
                snapshot.id(),
                () -> table.markDeleted(snapshot.id(), node.clock().instant()));
    }

    private void deleteUnlessCurrent(Snapshot snapshot) {
        disks.releaseIf(snapshot.id(), () -> {
            if (table.isCurrent(snapshot.id())) {
                return false;
            }
            table.markDeleted(snapshot.id(), node.clock().instant());
            return true;
        });
    }

    private void renew(String id) {
        if (!table.markUsed(id, node.clock().instant())) {
            throw gone(id);
        }
    }

    private TreeNode withSiblings(Snapshot snapshot) {
        List<Snapshot> siblings = snapshot.parentId() == null
                ? List.of()
                : table.childrenOf(snapshot.parentId(), MAX_SIBLINGS + 2).stream()
                        .filter(other -> !other.id().equals(snapshot.id()))
                        .toList();
        return new TreeNode(snapshot, siblings.stream().limit(MAX_SIBLINGS).toList(), siblings.size() > MAX_SIBLINGS);
    }
}
