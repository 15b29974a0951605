package dev.glovebox.sandboxes;

import dev.glovebox.machine.MachineException;
import dev.glovebox.sandboxes.audit.AuditTrail;
import dev.glovebox.store.Database;
import dev.glovebox.store.Lock;
import dev.glovebox.store.Notice;
import dev.glovebox.store.Outages;
import dev.glovebox.store.Sandbox;
import dev.glovebox.store.Snapshot;
import dev.glovebox.store.Status;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;

/** Deletes sandboxes, at once or after their callers have been answered. Every step can be repeated. */
final class Deletions {
    private static final int AT_ONCE = 16;

    private final Node node;
    private final Database database;
    private final Sessions sessions;
    private final Meter meter;
    private final SandboxLocks locks;
    private final Drives drives;
    private final Custody custody;
    private final Semaphore places = new Semaphore(AT_ONCE);
    private final Map<String, CompletableFuture<Boolean>> pending = new ConcurrentHashMap<>();

    Deletions(Node node, Sessions sessions, Meter meter, SandboxLocks locks, Drives drives, Custody custody) {
        this.drives = drives;
        this.custody = custody;
        this.node = node;
        this.database = node.database();
        this.sessions = sessions;
        this.meter = meter;
        this.locks = locks;
    }

    /** The caller holds the lock. */
    void delete(Sandbox sandbox) {
        custody.take(sandbox.id());
        database.sandboxes().markDeleting(sandbox.id());
        try {
            Optional<LiveSession> live = sessions.find(sandbox.sessionId());
            live.ifPresent(session -> sessions.beginStop(session, null));
            if (!database.drives().writtenBy(sandbox.sessionId()).isEmpty()) {
                live.filter(_ -> sandbox.status() == Status.RUNNING)
                        .ifPresent(session -> session.shutDownGuest(null, true));
            }
            meter.read(List.of(sandbox.sessionId()));
            node.machine().stop(sandbox.sessionId());
            live.ifPresent(session -> session.end(new Notice(null, "the sandbox was deleted")));
            sessions.remove(sandbox.sessionId());
            drives.saveThoseOf(sandbox.project(), sandbox.sessionId());
            node.machine().deleteDisk(sandbox.id());
            node.output().delete(sandbox.id());
            String unrecorded = Snapshot.idFor(sandbox.sessionId());
            if (sandbox.hasFiles() && database.snapshots().find(unrecorded).isEmpty()) {
                // A stop may have failed just after making it.
                node.machine().deleteDisk(unrecorded);
                node.disks().store().forget(unrecorded);
            }
        } catch (MachineException | IOException e) {
            throw new ApiException(
                    ErrorCode.INTERNAL_ERROR,
                    "cannot delete sandbox '%s': %s".formatted(sandbox.name(), e.getMessage()),
                    e);
        }
        node.trails().of(sandbox.id()).allowed(AuditTrail.Kind.LIFECYCLE, "deleted");
        database.atomically(Lock.sandbox(sandbox.id()), () -> {
            node.trails().keep(sandbox);
            database.sandboxes().delete(sandbox.id());
            database.snapshots()
                    .startAgeing(
                            sandbox.id(),
                            Snapshots.DEFAULT_LIFETIME,
                            node.clock().instant());
        });
        custody.handOverIfPossible(sandbox.id());
        custody.eraseOutput(sandbox.id());
    }

    /** Those that a crash or an outage cut short, unless another node still has their guests. */
    void finishAbandoned() {
        Timers.inParallel(database.sandboxes().beingDeleted(), found -> {
            if (isOurs(found)) {
                try (var _ = locks.lock(found.project(), found.name())) {
                    database.sandboxes().find(found.id()).ifPresent(this::delete);
                }
            }
        });
    }

    /** The caller holds the lock. When this returns it has no network and takes no calls, and a crash would not save it. */
    void deleteSoon(Sandbox sandbox) {
        Optional<LiveSession> live = sessions.find(sandbox.sessionId());
        live.ifPresent(session -> sessions.beginStop(session, null));
        database.sandboxes().markDeleting(sandbox.id());
        meter.read(List.of(sandbox.sessionId()));
        inBackground(sandbox.id(), () -> {
            live.ifPresent(session -> session.awaitCommands(LiveSession.LAST_OUTPUT_PATIENCE));
            Outages.outlast(() -> {
                try (var _ = locks.lock(sandbox.project(), sandbox.name())) {
                    database.sandboxes().find(sandbox.id()).ifPresent(this::delete);
                }
            });
        });
    }

    private boolean isOurs(Sandbox sandbox) {
        return !pending.containsKey(sandbox.id())
                && database.sessions()
                        .unfinishedOf(sandbox.id())
                        .filter(session -> !session.node().equals(node.name()))
                        .isEmpty();
    }

    /** Waits if too many are under way. */
    private void inBackground(String sandboxId, Runnable deletion) {
        places.acquireUninterruptibly();
        CompletableFuture<Boolean> done = new CompletableFuture<>();
        pending.put(sandboxId, done);
        Timers.now(() -> {
            try {
                deletion.run();
            } finally {
                pending.remove(sandboxId, done);
                places.release();
                done.complete(true);
            }
        });
    }

    /** Waits for those that are under way, and returns whether there were any. */
    boolean await() {
        List<CompletableFuture<Boolean>> present = List.copyOf(pending.values());
        present.forEach(CompletableFuture::join);
        return !present.isEmpty();
    }
}
