package dev.glovebox.sandboxes;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.glovebox.gateway.policy.NetworkPolicy;
import dev.glovebox.machine.GuestSpec;
import dev.glovebox.machine.Image;
import dev.glovebox.machine.MachineException;
import dev.glovebox.sandboxes.audit.AuditTrail;
import dev.glovebox.store.Database;
import dev.glovebox.store.Ids;
import dev.glovebox.store.Lock;
import dev.glovebox.store.Outages;
import dev.glovebox.store.Previews;
import dev.glovebox.store.Project;
import dev.glovebox.store.Sandbox;
import dev.glovebox.store.SandboxSettings;
import dev.glovebox.store.Status;
import dev.glovebox.store.StopReason;
import dev.glovebox.store.Traffic;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Checks and carries out what a caller asks a sandbox to be: when it is created, and later. */
final class SandboxChanges {
    private static final int CLONES_AT_ONCE = Math.max(4, Runtime.getRuntime().availableProcessors());

    private final Node node;
    private final Database database;
    private final Lifecycle lifecycle;
    private final Sessions sessions;
    private final Policies policies;
    private final Snapshots snapshots;
    private final CustomImages images;
    private final Drives drives;
    private final Pool pool;
    private final Quotas quotas;

    SandboxChanges(
            Node node,
            Lifecycle lifecycle,
            Sessions sessions,
            Policies policies,
            Snapshots snapshots,
            CustomImages images,
            Drives drives,
            Pool pool,
            Quotas quotas) {
        this.pool = pool;
        this.quotas = quotas;
        this.node = node;
        this.database = node.database();
        this.lifecycle = lifecycle;
        this.sessions = sessions;
        this.policies = policies;
        this.snapshots = snapshots;
        this.images = images;
        this.drives = drives;
    }

    Sandbox create(Project project, NewSandbox request, @Nullable CommandRequest first) {
        SandboxSettings settings = settingsFor(project, request);
        String name = nameFor(project, request);
        if (request.snapshotId() != null) {
            return create(
                    project, name, settings, Origin.of(snapshots.use(project, request.snapshotId())), null, first);
        }
        try {
            return create(
                    project, name, settings, images.resolve(project, request.image(), false), request.source(), first);
        } catch (ApiException e) {
            // The image was unpacked before the server's isolation changed, or has just been replaced.
            if (e.getCause() instanceof MachineException cause
                    && (cause.kind() == MachineException.Kind.OTHER_KERNEL
                            || cause.kind() == MachineException.Kind.NO_DISK)) {
                return create(
                        project,
                        name,
                        settings,
                        images.resolve(project, request.image(), true),
                        request.source(),
                        first);
            }
            throw e;
        }
    }

    /** All of them or none.
     *
     * @param capturing is given the capture's id, and runs once the requests have passed their checks */
    List<Sandbox> createClones(Project project, List<NewSandbox> requests, Function<String, Origin> capturing) {
        Map<String, SandboxSettings> wanted = new LinkedHashMap<>();
        requests.forEach(request -> wanted.put(nameFor(project, request), settingsFor(project, request)));
        String captureId = GuestSpec.TEMPORARY + Ids.randomHex(14);
        Map<String, Sandbox> made = new ConcurrentHashMap<>();
        AtomicReference<@Nullable RuntimeException> failure = new AtomicReference<>();
        try {
            Origin origin = capturing.apply(captureId);
            Semaphore turns = new Semaphore(CLONES_AT_ONCE);
            Timers.inParallel(List.copyOf(wanted.entrySet()), each -> {
                turns.acquireUninterruptibly();
                try {
                    if (failure.get() == null) {
                        made.put(each.getKey(), create(project, each.getKey(), each.getValue(), origin, null, null));
                    }
                } catch (RuntimeException e) {
                    failure.compareAndSet(null, e);
                } finally {
                    turns.release();
                }
            });
        } finally {
            deleteCapture(captureId);
        }
        RuntimeException first = failure.get();
        if (first != null) {
            Timers.inParallel(
                    List.copyOf(made.values()),
                    clone -> lifecycle.whileUnfinished(
                            clone.sessionId(), (now, _) -> lifecycle.deletions().delete(now)));
            throw first;
        }
        return wanted.keySet().stream()
                .map(name -> requireNonNull(made.get(name)))
                .toList();
    }

    private void deleteCapture(String captureId) {
        try {
            node.machine().deleteCapture(captureId);
        } catch (MachineException e) {
            LoggerFactory.getLogger(SandboxChanges.class).warn("cannot delete a capture; the next server will", e);
        }
    }

    private String nameFor(Project project, NewSandbox request) {
        String name = requireNonNullElse(request.name(), "sandbox-" + Ids.randomHex(8));
        Checks.name(name);
        requireFree(project, name);
        return name;
    }

    private SandboxSettings settingsFor(Project project, NewSandbox request) {
        SandboxSettings settings = policies.apply(project, request.settings(), request.policy());
        Checks.settings(settings, node.limits());
        return settings;
    }

    private Sandbox create(
            Project project,
            String name,
            SandboxSettings settings,
            Origin origin,
            @Nullable Source source,
            @Nullable CommandRequest first) {
        try (var _ = lifecycle.lock(project, name)) {
            requireFree(project, name);
            Spare spare = spareFor(project, settings, origin, first);
            Instant now = node.clock().instant();
            try {
                lifecycle.boot(
                        new Sandbox(
                                spare == null
                                        ? Ids.next("box", now)
                                        : spare.names().sandboxId(),
                                project,
                                name,
                                origin.base(),
                                origin.snapshotId(),
                                settings,
                                false,
                                spare == null
                                        ? Ids.next("sbx", now)
                                        : spare.names().sessionId(),
                                Status.PENDING,
                                now,
                                now,
                                now,
                                Duration.ZERO,
                                Duration.ZERO,
                                Traffic.NONE),
                        spare == null ? origin : origin.with(spare),
                        source);
            } catch (RuntimeException e) {
                Optional.ofNullable(spare).ifPresent(pool::discard);
                throw e;
            }
            Sandbox created = find(project, name);
            recordNetwork(created, true, Previews.NONE);
            return created;
        }
    }

    private @Nullable Spare spareFor(
            Project project, SandboxSettings settings, Origin origin, @Nullable CommandRequest first) {
        if (!pool.isOn()
                || origin.memory() != null
                || !settings.storage().mounts().isEmpty()) {
            return null;
        }
        // So that a project which is over its plan cannot drain the pool.
        quotas.admit(project, settings);
        quotas.admitStorage(project, false);
        try {
            Image image = sessions.imageOf(origin.base());
            return pool.take(new Spare.Kind(
                    image,
                    origin.diskId(),
                    settings.vcpus(),
                    settings.memoryMegabytes(),
                    first == null
                            ? null
                            : Invocation.of(
                                    first, image, origin.base(), Invocation.variablesOf(database, project, settings))));
        } catch (MachineException _) {
            // The boot says why.
            return null;
        }
    }

    Sandbox update(
            Project project,
            String name,
            UnaryOperator<SandboxSettings> change,
            @Nullable NetworkPolicy policy,
            @Nullable String snapshotId) {
        try (var _ = lifecycle.lockHere(project, name)) {
            Sandbox sandbox = find(project, name);
            lifecycle.custody().take(sandbox.id());
            try {
                return update(sandbox, change, policy, snapshotId);
            } finally {
                handOverUnlessRunning(sandbox);
            }
        }
    }

    private Sandbox update(
            Sandbox sandbox,
            UnaryOperator<SandboxSettings> change,
            @Nullable NetworkPolicy policy,
            @Nullable String snapshotId) {
        Project project = sandbox.project();
        SandboxSettings settings = change.apply(sandbox.settings());
        Checks.settings(settings, node.limits());
        try {
            settings = policy == null ? settings : policies.apply(project, settings, policy);
        } catch (ApiException e) {
            node.trails()
                    .of(sandbox.id())
                    .denied(AuditTrail.Kind.POLICY, "project ceiling", Policies.describe(requireNonNull(policy)));
            throw e;
        }
        if (!settings.storage().mounts().equals(sandbox.settings().storage().mounts())) {
            settings.storage().mounts().forEach(mount -> drives.get(project, mount.drive()));
        }
        if (snapshotId != null) {
            snapshots.rollBack(sandbox, settings.storage(), snapshotId);
            recordRollback(sandbox, snapshotId);
        }
        database.sandboxes().setSettings(sandbox.id(), settings, node.clock().instant());
        Sandbox updated = find(project, sandbox.name());
        recordNetwork(updated, policy != null, sandbox.settings().previews());
        sessions.find(sandbox.sessionId())
                .filter(_ -> sandbox.status() == Status.RUNNING)
                .ifPresent(live -> sessions.reconfigure(updated, live));
        if (!Objects.equals(
                settings.storage().keepLast(), sandbox.settings().storage().keepLast())) {
            snapshots.evict(updated);
        }
        return updated;
    }

    /**
     * The caller holds the lock. One transaction chooses the snapshot and begins the stop, so that no failure leaves a
     * session running whose files the next one would drop.
     */
    void rollBack(Sandbox sandbox, String snapshotId) {
        // A stop that failed part of the way might yet end in a snapshot of its own.
        finishStop(sandbox);
        lifecycle.custody().take(sandbox.id());
        try {
            database.atomically(Lock.sandbox(sandbox.id()), () -> {
                snapshots.rollBack(sandbox, sandbox.settings().storage(), snapshotId);
                if (sandbox.status() == Status.RUNNING) {
                    lifecycle.endings().markStopping(sandbox, sandbox.sessionId(), StopReason.REQUESTED);
                }
            });
            recordRollback(sandbox, snapshotId);
            finishStop(sandbox);
        } catch (RuntimeException e) {
            Outages.repairAfter(e, () -> {
                // Waits for a commit whose answer was lost.
                database.atomically(Lock.sandbox(sandbox.id()), () -> {});
                finishStop(sandbox);
            });
            throw e;
        } finally {
            handOverUnlessRunning(sandbox);
        }
    }

    private void finishStop(Sandbox sandbox) {
        lifecycle.whileUnfinished(sandbox.sessionId(), (_, session) -> {
            if (session.status() == Status.STOPPING) {
                lifecycle.stop(session.id(), StopReason.REQUESTED, null);
            }
        });
    }

    private void handOverUnlessRunning(Sandbox sandbox) {
        if (sessions.find(sandbox.sessionId()).isEmpty()) {
            lifecycle.custody().handOverIfPossible(sandbox.id());
        }
    }

    private void recordRollback(Sandbox sandbox, String snapshotId) {
        node.trails().of(sandbox.id()).allowed(AuditTrail.Kind.LIFECYCLE, "rolled back to " + snapshotId);
    }

    private void requireFree(Project project, String name) {
        if (database.sandboxes().find(project, name).isPresent()) {
            throw new ApiException(
                    ErrorCode.SANDBOX_ALREADY_EXISTS, "this project has a sandbox named '" + name + "' already");
        }
    }

    private Sandbox find(Project project, String name) {
        return database.sandboxes().find(project, name).orElseThrow(() -> Sandboxes.unknown(name));
    }

    private void recordNetwork(Sandbox sandbox, boolean newPolicy, Previews before) {
        AuditTrail trail = node.trails().of(sandbox.id());
        Previews after = sandbox.settings().previews();
        if (newPolicy) {
            trail.allowed(AuditTrail.Kind.POLICY, Policies.describe(policies.of(sandbox)));
        }
        if (!after.equals(before)) {
            trail.allowed(
                    AuditTrail.Kind.POLICY,
                    (after.needToken() ? "private ports " : "ports ")
                            + after.routes().stream().map(Previews.Route::port).toList());
        }
    }
}
