package dev.glovebox.sandboxes;

import static java.util.Objects.requireNonNullElse;

import dev.glovebox.gateway.Errand;
import dev.glovebox.gateway.Gateway;
import dev.glovebox.gateway.policy.NetworkPolicy;
import dev.glovebox.machine.GuestLimits;
import dev.glovebox.machine.Machine;
import dev.glovebox.sandboxes.audit.AuditTrail;
import dev.glovebox.sandboxes.fleet.Fleet;
import dev.glovebox.sandboxes.fleet.Placement;
import dev.glovebox.store.Database;
import dev.glovebox.store.Notice;
import dev.glovebox.store.Page;
import dev.glovebox.store.Plan;
import dev.glovebox.store.Project;
import dev.glovebox.store.Sandbox;
import dev.glovebox.store.SandboxSettings;
import dev.glovebox.store.SandboxTable;
import dev.glovebox.store.Session;
import dev.glovebox.store.Snapshot;
import dev.glovebox.store.Status;
import dev.glovebox.store.StopReason;
import dev.glovebox.store.Stores;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.LongConsumer;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** The public interface to sandboxes. Every call names a project, and finds nothing of another's. */
public final class Sandboxes {

    private static final int DEFAULT_VCPUS = 2;
    private static final Duration DEFAULT_TIMEOUT = Duration.ofMinutes(5);

    /** A sandbox with one of its sessions. Only this class can make one, so holding it proves the owner was checked. */
    public final class View {
        private final Sandbox sandbox;
        private final Session session;

        private View(Sandbox sandbox, Session session) {
            this.sandbox = sandbox;
            this.session = session;
        }

        public Sandbox sandbox() {
            return sandbox;
        }

        public Session session() {
            return session;
        }

        /** The one that the session ended with. */
        public Optional<Snapshot> snapshot() {
            return database.snapshots().find(Snapshot.idFor(session.id()));
        }

        /** Its status is then still running. */
        public boolean isPaused() {
            return session.node().equals(node.name()) ? parts.sessions.isPaused(session.id()) : session.paused();
        }

        /** Why it ended as it did, or why it is being held up. */
        public @Nullable Notice notice() {
            return parts.shares
                    .noticeFor(session.id())
                    .filter(_ -> session.stoppedAt() == null)
                    .orElse(session.notice());
        }

        public NetworkPolicy policy() {
            return parts.policies.of(sandbox);
        }
    }

    public record Resumed(View view, boolean booted) {}

    private final Parts parts;
    private final Node node;
    private final Database database;
    private final Lifecycle lifecycle;

    /** Adopts or clears away whatever an earlier server left. */
    public Sandboxes(
            Machine machine,
            Gateway gateway,
            Stores stores,
            Path directory,
            Limits limits,
            StorageSettings storage,
            InstantSource clock)
            throws IOException {
        this.parts = new Parts(machine, gateway, stores, directory, limits, storage, clock);
        this.node = parts.node;
        this.database = node.database();
        this.lifecycle = parts.lifecycle;
    }

    public Fleet fleet() {
        return node.fleet();
    }

    public Placement placement() {
        return parts.placement;
    }

    public Snapshots snapshots() {
        return parts.snapshots;
    }

    public SnapshotArchives archives() {
        return parts.archives;
    }

    public Drives drives() {
        return parts.drives;
    }

    public CustomImages images() {
        return parts.images;
    }

    public DiskShares diskShares() {
        return parts.shares;
    }

    public Meter meter() {
        return parts.meter;
    }

    public Pool pool() {
        return parts.pool;
    }

    /** Only once the process is sure to end by {@link #shutDown}: a start that fails must leave no guest. */
    public void fillPool() {
        int vcpus = Math.min(DEFAULT_VCPUS, node.limits().guest().vcpus());
        parts.pool.start(() -> parts.images
                .builtInDefault()
                .map(image -> new Spare.Kind(image, null, vcpus, vcpus * GuestLimits.MEGABYTES_PER_VCPU, null)));
        if (parts.membership != null) {
            // So that the first snapshot need not wait for it.
            Timers.now(() -> parts.images.builtInDefault().ifPresent(node.disks()::saveImageEarly));
        }
    }

    public Quotas quotas() {
        return parts.quotas;
    }

    public MemoryBudget memory() {
        return node.memory();
    }

    public Limits limits() {
        return node.limits();
    }

    /**
     * The policy that a new sandbox would get, or the refusal.
     *
     * @param asked null for the project's default
     */
    public NetworkPolicy policyFor(Project project, @Nullable NetworkPolicy asked) {
        return parts.policies.choose(project, asked);
    }

    /** Makes a request for the project, to wherever one of its sandboxes with that policy could. */
    public Errand.Reply send(Project project, NetworkPolicy policy, Errand errand) throws IOException {
        return parts.networks.send(project, policy, errand);
    }

    public SandboxSettings defaults(Project project) {
        int vcpus = Math.clamp(
                parts.quotas.plan(project).limit(Plan.Limit.VCPUS),
                1,
                Math.min(DEFAULT_VCPUS, node.limits().guest().vcpus()));
        return new SandboxSettings(
                true,
                vcpus,
                vcpus * GuestLimits.MEGABYTES_PER_VCPU,
                parts.quotas.cap(project, DEFAULT_TIMEOUT).toMillis(),
                Map.of(),
                Map.of(),
                SandboxSettings.NetworkMode.ALLOW_ALL);
    }

    public View create(Project project, NewSandbox request) {
        return create(project, request, null);
    }

    /**
     * @param first the command that the caller will start before any other. In a pooled sandbox it may have been running
     *     since before this call, with no network, until it printed {@link CommandRequest#LOADED}
     */
    public View create(Project project, NewSandbox request, @Nullable CommandRequest first) {
        return withSession(parts.changes.create(project, request, first));
    }

    /** As it is once any stop that has begun has saved its files. */
    public View settled(Project project, String name) {
        try (var _ = lifecycle.lock(project, name)) {
            return reportLoss(get(project, name));
        }
    }

    public View get(Project project, String name) {
        return database.sandboxes()
                .find(project, name)
                .flatMap(sandbox ->
                        database.sessions().find(sandbox.sessionId()).map(session -> new View(sandbox, session)))
                .orElseThrow(() -> unknown(name));
    }

    public View session(Project project, String sessionId) {
        return database.sessions()
                .find(sessionId)
                .flatMap(this::withSandbox)
                .filter(view -> view.sandbox().project().equals(project))
                .orElseThrow(
                        () -> new ApiException(ErrorCode.NOT_FOUND, "this project has no session '" + sessionId + "'"));
    }

    /** @param hold is told how much memory the page takes, and may refuse that */
    public Page<View> list(
            Project project,
            SandboxTable.Filter filter,
            SandboxTable.Order order,
            Page.Request request,
            LongConsumer hold) {
        Page<Sandbox> page = database.sandboxes().list(project, filter, order, request);
        hold.accept(page.items().stream().mapToLong(Sandbox::heapBytes).sum());
        return new Page<>(
                page.items().stream()
                        .flatMap(
                                sandbox -> database
                                        .sessions()
                                        .find(sandbox.sessionId())
                                        .map(session -> new View(sandbox, session))
                                        .stream())
                        .toList(),
                page.next());
    }

    /** @param name null for the sessions of all the project's sandboxes */
    public Page<View> sessions(Project project, @Nullable String name, Page.Request request, LongConsumer hold) {
        Page<Session> page = database.sessions()
                .list(
                        project,
                        name == null ? null : get(project, name).sandbox().id(),
                        request);
        List<View> views = new ArrayList<>();
        long bytes = 0;
        for (Session session : page.items()) {
            if (bytes >= Page.MAX_BYTES) {
                Session last = views.getLast().session();
                return new Page<>(
                        views, new Page.Position(Long.toString(last.createdAt().toEpochMilli()), last.id()));
            }
            View view = withSandbox(session).orElse(null);
            if (view != null) {
                hold.accept(view.sandbox().heapBytes());
                bytes += view.sandbox().heapBytes();
                views.add(view);
            }
        }
        return new Page<>(views, page.next());
    }

    /** @param beforeBoot runs only if a session is about to be started, and may refuse that */
    public Resumed resume(Project project, String name, Runnable beforeBoot) {
        try (var _ = lifecycle.lockHere(project, name)) {
            View view = get(project, name);
            String sessionId = view.session().id();
            if (view.session().status() == Status.RUNNING
                    && lifecycle
                            .live(sessionId)
                            .filter(live -> !live.agent().isClosed())
                            .isPresent()) {
                if (view.isPaused()) {
                    lifecycle.wake(sessionId);
                    View woken = get(project, name);
                    // A new notice says that it had to boot, and then clients must start their programs again.
                    return new Resumed(
                            woken,
                            !woken.session().updatedAt().equals(view.session().updatedAt()));
                }
                return new Resumed(view, false);
            }
            beforeBoot.run();
            reportLoss(view);
            if (database.sandboxes().isBeingDeleted(view.sandbox().id())) {
                // What it wrote would be lost when the deletion is finished.
                throw new ApiException(
                        ErrorCode.SANDBOX_START_FAILED, "sandbox '" + name + "' is partly deleted; delete it again");
            }
            // Its guest has just died, or an earlier stop failed part of the way.
            lifecycle.stop(sessionId, requireNonNullElse(view.session().stopReason(), StopReason.EXITED), null);
            view = get(project, name);
            String snapshotId = view.sandbox().currentSnapshotId();
            if (snapshotId == null) {
                throw new ApiException(
                        ErrorCode.SNAPSHOT_NOT_FOUND,
                        "sandbox '" + name
                                + (view.sandbox().settings().persistent() ? "' has" : "' was not persistent, so it has")
                                + " no files to resume from" + because(view.session()));
            }
            lifecycle.boot(view.sandbox(), Origin.of(parts.snapshots.use(project, snapshotId)), null);
            Notice last = view.session().notice();
            if (last != null && last.limit() == Notice.Limit.NODE_LOST) {
                // Only one caller got the error, and others may never see the session that was lost.
                database.sessions()
                        .setNotice(
                                get(project, name).session().id(),
                                last,
                                node.clock().instant());
            }
            return new Resumed(get(project, name), true);
        }
    }

    /**
     * Resources and the timeout apply from the next session; the policy and the ports are in force when this returns.
     *
     * @param policy null to keep it
     * @param snapshotId what the next session starts from; null to keep that
     */
    public View update(
            Project project,
            String name,
            UnaryOperator<SandboxSettings> change,
            @Nullable NetworkPolicy policy,
            @Nullable String snapshotId) {
        if (policy != null && policy.mode() == NetworkPolicy.Mode.CUSTOM) {
            node.memory().requireRoom(project, MemoryBudget.Use.SESSIONS, policy.matcherBytes());
        }
        return withSession(parts.changes.update(project, name, change, policy, snapshotId));
    }

    /**
     * Stops it, and makes the snapshot the one that it resumes from. Both happen, or neither.
     *
     * @param restart whether one that was running resumes at once
     */
    public View rollBack(Project project, String name, String snapshotId, boolean restart) {
        try (var _ = lifecycle.lockHere(project, name)) {
            Sandbox sandbox = get(project, name).sandbox();
            parts.changes.rollBack(sandbox, snapshotId);
            if (!restart || sandbox.status() != Status.RUNNING) {
                return get(project, name);
            }
            try {
                return resume(project, name, () -> {}).view();
            } catch (ApiException e) {
                throw new ApiException(
                        e.code(),
                        "sandbox '%s' was rolled back, but is stopped: %s".formatted(name, e.getMessage()),
                        e);
            }
        }
    }

    public View extendTimeout(View view, Duration extension) {
        Project project = view.sandbox().project();
        Checks.timeout("duration", extension, node.limits());
        running(view);
        try (var _ = lifecycle.lock(project, view.sandbox().name())) {
            View current = session(project, view.session().id());
            running(current);
            Duration timeout = current.session().timeout().plus(extension);
            Checks.timeout("the extended timeout", timeout, node.limits());
            parts.quotas.checkSession(project, timeout);
            database.sessions()
                    .setTimeout(current.session().id(), timeout, node.clock().instant());
            lifecycle.scheduleTimeout(current.session().id());
            return session(project, current.session().id());
        }
    }

    public View setNetwork(View view, NetworkPolicy policy) {
        running(view);
        return update(view.sandbox().project(), view.sandbox().name(), UnaryOperator.identity(), policy, null);
    }

    /** Changes the policy that it has, whose secrets the caller need not know. */
    public View editNetwork(Project project, String name, UnaryOperator<NetworkPolicy> edit) {
        try (var _ = lifecycle.lockHere(project, name)) {
            return update(
                    project,
                    name,
                    UnaryOperator.identity(),
                    edit.apply(get(project, name).policy()),
                    null);
        }
    }

    /** Moves the session to disk, with its programs, until the next call that needs them. */
    public View pause(View view) {
        running(view);
        lifecycle.whileRunning(view.session().id(), (_, live) -> parts.pauses.pause(live));
        return session(view.sandbox().project(), view.session().id());
    }

    /** Clones the session, memory and all, from one instant. Of each request only the name, settings and policy count. */
    public List<View> forkLive(View source, List<NewSandbox> requests) {
        running(source);
        return parts
                .changes
                .createClones(source.sandbox().project(), requests, captureId -> {
                    AtomicReference<@Nullable Origin> origin = new AtomicReference<>();
                    lifecycle.whileRunning(
                            source.session().id(),
                            (sandbox, live) -> origin.set(parts.pauses.capture(sandbox, live, captureId)));
                    return Optional.ofNullable(origin.get()).orElseThrow(LiveSession::stoppingError);
                })
                .stream()
                .map(this::withSession)
                .toList();
    }

    public View stop(View view) {
        lifecycle.stop(view.session().id(), StopReason.REQUESTED, null);
        return reportLoss(session(view.sandbox().project(), view.session().id()));
    }

    /**
     * Ends the session with a snapshot, whether or not its sandbox is persistent.
     *
     * @param lifetimeMillis 0 for ever; null for the sandbox's
     */
    public View snapshot(View view, @Nullable Long lifetimeMillis) {
        Checks.lifetime("expiration", lifetimeMillis);
        // Between nodes a reply can be lost, and a repeat is given the same.
        if (view.session().stopReason() != StopReason.SNAPSHOT
                || (view.session().stoppedAt() != null && node.fleet().isAlone())) {
            running(view);
        }
        lifecycle.stopWithSnapshot(
                view.session().id(), lifetimeMillis == null ? null : Duration.ofMillis(lifetimeMillis));
        View ended = session(view.sandbox().project(), view.session().id());
        if (ended.snapshot().filter(Snapshot::manual).isEmpty()) {
            // Something else stopped it first.
            running(ended);
        }
        if (Endings.hadDiskError(ended.session())) {
            throw new ApiException(
                    ErrorCode.SANDBOX_STOPPED,
                    Endings.DISK_ERROR.message() + "; what is left of them is in the snapshot "
                            + Snapshot.idFor(ended.session().id()));
        }
        return ended;
    }

    /** Returns the sandbox as it was last. */
    public View delete(Project project, String name, boolean withOrphanSnapshots) {
        try (var _ = lifecycle.lockHere(project, name)) {
            View view = get(project, name);
            lifecycle.deletions().delete(view.sandbox());
            if (withOrphanSnapshots) {
                parts.snapshots.deleteOrphansOf(view.sandbox());
            }
            return view;
        }
    }

    /** For one that has no drive to write out. It is cut off at once, and its commands get a moment to end. */
    public View deleteSoon(Project project, String name) {
        try (var _ = lifecycle.lockHere(project, name)) {
            lifecycle.deletions().deleteSoon(get(project, name).sandbox());
            return get(project, name);
        }
    }

    public Commands commands(View view) {
        return new Commands(
                node, lifecycle.custody(), view, lifecycle.live(view.session().id()), () -> running(view));
    }

    public GuestFiles files(View view) {
        return new GuestFiles(running(view), node.limits());
    }

    /** That of the sandbox with the name, or of the last one that had it. */
    public AuditTrail audit(Project project, String name) throws IOException {
        return lifecycle
                .custody()
                .trail(project, name)
                .orElseThrow(() -> new ApiException(
                        ErrorCode.NOT_FOUND, "this project has no sandbox named '" + name + "', nor its audit trail"));
    }

    /** It names no project: knowing the subdomain is what allows a visit. */
    public Optional<Preview> preview(String subdomain) {
        node.fleet().requireLease();
        Optional<Preview> own = parts.previews.find(subdomain);
        if (own.isEmpty() && !node.fleet().isAlone()) {
            database.previews().nodeOf(subdomain).ifPresent(node.fleet()::requireNode);
        }
        return own;
    }

    /** @throws Elsewhere if another node runs the sandbox */
    public void requireHere(Project project, String name) {
        lifecycle.requireHere(project, name);
    }

    public IdentityTokens identities() {
        return parts.identities;
    }

    /** Refuses new sessions, and either stops the others, saving the persistent ones, or leaves them to the next server. */
    public void shutDown(boolean keepRunning) {
        node.fleet().beginDrain();
        parts.sessions.refuseNew();
        parts.workshop.close();
        parts.pool.close();
        if (!keepRunning) {
            lifecycle.shutDown();
        }
    }

    /** After {@link #shutDown} has stopped the sessions, and the last request has been answered. */
    public void leaveFleet() {
        if (parts.membership != null) {
            parts.membership.leave();
        }
    }

    public boolean reachesDatabase() {
        return node.fleet().holdsLease() && database.isReachable();
    }

    public boolean isShuttingDown() {
        return parts.sessions.isShuttingDown();
    }

    static ApiException unknown(String name) {
        return new ApiException(ErrorCode.NOT_FOUND, "this project has no sandbox named '" + name + "'");
    }

    private View withSession(Sandbox sandbox) {
        return new View(
                sandbox, database.sessions().find(sandbox.sessionId()).orElseThrow(() -> unknown(sandbox.name())));
    }

    private Optional<View> withSandbox(Session session) {
        return database.sandboxes().find(session.sandboxId()).map(sandbox -> new View(sandbox, session));
    }

    private LiveSession running(View view) {
        Session session = view.session();
        if (session.stoppedAt() != null) {
            throw new ApiException(
                    ErrorCode.SANDBOX_STOPPED,
                    "this session of sandbox '" + view.sandbox().name() + "' has stopped" + because(session));
        }
        node.fleet().requireNode(session.node());
        if (session.status() == Status.PENDING) {
            throw new ApiException(ErrorCode.SANDBOX_UNREACHABLE, "the sandbox is still starting");
        }
        return lifecycle
                .live(session.id())
                .filter(_ -> session.status() == Status.RUNNING)
                .orElseThrow(LiveSession::stoppingError);
    }

    /**
     * The first caller to rely on the files of a session that was lost gets an error. It is no 410, after which clients
     * would resume and repeat their call on the older files without a word.
     */
    private View reportLoss(View view) {
        Session session = view.session();
        if (session.status() == Status.FAILED && database.autosaves().takeLoss(session.id())) {
            throw new ApiException(
                    ErrorCode.NODE_LOST,
                    "sandbox '%s' has stopped%s. This call did nothing, and the next goes on from there"
                            .formatted(view.sandbox().name(), because(session)));
        }
        return view;
    }

    private static String because(Session session) {
        return session.notice() == null ? "" : ": " + session.notice().message();
    }
}
