package dev.glovebox.workers;

import dev.glovebox.gateway.policy.NetworkPolicy;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.ErrorCode;
import dev.glovebox.store.BlobStore;
import dev.glovebox.store.Ids;
import dev.glovebox.store.Lock;
import dev.glovebox.store.Project;
import dev.glovebox.store.StateTable;
import dev.glovebox.store.Worker;
import dev.glovebox.store.WorkerTable;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.ref.SoftReference;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A project's workers, their settings, and which version of each serves. */
public final class Registry {
    public static final Duration LONGEST_RUN = Duration.ofMinutes(5);

    private static final int MAX_WORKERS = 1000;
    private static final int KEPT_VERSIONS = 10;

    interface Listener {
        /** @param newlyServed false if a capability was only switched on or off */
        void changed(Deployment deployment, boolean newlyServed);
    }

    private final Platform platform;
    private final WorkerTable table;
    private final BlobStore sources;
    private final List<Listener> listeners = new ArrayList<>();
    /** By build, so that runs share one copy. */
    private final Map<String, SoftReference<Manifest>> manifests = new ConcurrentHashMap<>();

    Registry(Platform platform, BlobStore sources) {
        this.platform = platform;
        this.table = platform.database().workers();
        this.sources = sources;
    }

    /** By name, and read from the database as it is consumed. */
    public Stream<Worker> list(Project project) {
        return table.names(project).stream().flatMap(name -> find(project, name).stream());
    }

    public Optional<Worker> find(Project project, String name) {
        return table.find(project, name);
    }

    public Worker get(Project project, String name) {
        return find(project, name).orElseThrow(() -> unknown(name));
    }

    /** One may need variables before its first deploy can work. */
    public Worker getOrCreate(Project project, String name) {
        checkName(name);
        return platform.database()
                .inTransaction(
                        Lock.project(project),
                        () -> find(project, name).orElseGet(() -> {
                            if (table.names(project).size() >= MAX_WORKERS) {
                                throw new ApiException(
                                        ErrorCode.LIMIT_REACHED,
                                        "a project may have at most " + MAX_WORKERS + " workers");
                            }
                            table.insert(Ids.next("wrk", platform.now()), project, name, platform.now());
                            return get(project, name);
                        }));
    }

    /** Newest first. */
    public List<Worker.Version> versions(Worker worker) {
        return table.versions(worker.id());
    }

    public Optional<Deployment> serving(Worker worker) {
        return deployment(worker, worker.version());
    }

    public Deployment serving(Project project, String name) {
        return serving(get(project, name))
                .orElseThrow(
                        () -> new ApiException(ErrorCode.NOT_FOUND, "worker '" + name + "' has not been deployed yet"));
    }

    /** @param number null for the newest one before that which serves */
    public Deployment rollBack(Project project, String name, @Nullable Integer number) {
        String id = get(project, name).id();
        return platform.database().inTransaction(Lock.worker(id), () -> {
            Worker worker = table.find(id).orElseThrow(() -> unknown(name));
            List<Integer> kept = versions(worker).stream()
                    .map(Worker.Version::number)
                    .limit(KEPT_VERSIONS)
                    .toList();
            return serve(
                    worker,
                    kept.stream()
                            .filter(each -> number == null ? each < worker.version() : each.equals(number))
                            .findFirst()
                            .orElseThrow(() -> new ApiException(
                                    ErrorCode.NOT_FOUND,
                                    "worker '%s' has no %s; it has %s"
                                            .formatted(
                                                    name,
                                                    number == null ? "earlier version" : "version " + number,
                                                    kept))));
        });
    }

    /** As it was uploaded. */
    public InputStream source(Deployment deployment) throws IOException {
        return sources.open(deployment.version().buildId());
    }

    public NetworkPolicy policy(Worker worker) {
        return worker.sealedPolicy() == null
                ? platform.sandboxes().policyFor(worker.project(), null)
                : platform.vault().open(worker.id(), worker.sealedPolicy(), NetworkPolicy.class);
    }

    /** @param policy null for the project's default */
    public void setPolicy(Project project, String name, @Nullable NetworkPolicy policy) {
        platform.sandboxes().policyFor(project, policy);
        Worker worker = policy == null ? get(project, name) : getOrCreate(project, name);
        table.setPolicy(
                worker.id(), policy == null ? null : platform.vault().seal(worker.id(), policy), platform.now());
    }

    public Set<String> disabled(Worker worker) {
        return Set.copyOf(platform.states().names(worker, StateTable.Kind.DISABLED));
    }

    public void setEnabled(Deployment deployment, Capability capability, boolean enabled) {
        StateTable.Key key = States.key(deployment.worker(), StateTable.Kind.DISABLED, capability.key());
        platform.database().atomically(Lock.worker(deployment.worker().id()), () -> {
            if (enabled) {
                platform.states().delete(key);
            } else {
                platform.states().put(key, true, null);
            }
            listeners.forEach(listener -> listener.changed(deployment, false));
        });
    }

    /** Whether deleting it would lose what only a token for secrets can set. */
    public boolean holdsSecrets(Worker worker) {
        return platform.database().variables().anyOf(worker)
                || !platform.states().names(worker, StateTable.Kind.GRANT).isEmpty();
    }

    /** With its versions, variables and rows. Its runs are kept. */
    public void delete(Worker worker) {
        platform.database().atomically(Lock.project(worker.project()), () -> {
            platform.database()
                    .atomically(Lock.worker(worker.id()), () -> table.markDeleted(worker.id(), platform.now()));
            platform.database().variables().deleteAll(worker);
        });
        sweep();
    }

    /** The listener runs in each transaction that changes what a worker can do. */
    void onChange(Listener listener) {
        listeners.add(listener);
    }

    /** The capability, if the version that serves has it and it is enabled. */
    <T extends Capability> Optional<T> active(Deployment deployment, Class<T> type, String key) {
        return deployment
                .manifest()
                .find(type, key)
                .filter(found -> !disabled(deployment.worker()).contains(found.key()));
    }

    /** As it is now; empty if it has been deleted. */
    Optional<Deployment> serving(String workerId) {
        return table.find(workerId).flatMap(this::serving);
    }

    /** @param timeout null to keep the worker's */
    Deployment add(Worker worker, String buildId, String snapshotId, Manifest manifest, @Nullable Duration timeout) {
        return platform.database().inTransaction(Lock.worker(worker.id()), () -> {
            if (table.find(worker.id()).isEmpty()) {
                throw Failure.raise(Failure.Code.BUILD_FAILED, "the worker was deleted during its build");
            }
            int number = versions(worker).stream()
                            .mapToInt(Worker.Version::number)
                            .max()
                            .orElse(0)
                    + 1;
            table.insertVersion(
                    worker.id(),
                    new Worker.Version(number, buildId, snapshotId, platform.now()),
                    platform.vault().seal(buildId, manifest));
            if (timeout != null) {
                table.setTimeout(worker.id(), timeout, platform.now());
            }
            return serve(worker, number);
        });
    }

    /** Only just after a deploy, when the version that serves is the newest. */
    void prune(Worker worker) {
        versions(worker).stream().skip(KEPT_VERSIONS).forEach(version -> discard(worker, version));
    }

    /** Clears away what deleted workers owned. */
    synchronized void sweep() {
        for (Worker worker : table.deleted()) {
            versions(worker).forEach(version -> discard(worker, version));
            while (platform.database().rows().deleteSome(worker.id())) {
                // So that others get their turn at the database.
                LockSupport.parkNanos(Duration.ofMillis(1).toNanos());
            }
            table.delete(worker.id());
        }
    }

    static void checkName(String name) {
        if (!name.matches("[A-Za-z0-9][\\w-]{0,62}")) {
            throw ApiException.badRequest(
                    "a worker's name must be 1 to 63 letters, digits, '-' or '_', and start with a letter or digit");
        }
    }

    static void checkTimeout(@Nullable Duration timeout) {
        if (timeout != null && (!timeout.isPositive() || timeout.compareTo(LONGEST_RUN) > 0)) {
            throw ApiException.badRequest("timeout must be from 1 to " + LONGEST_RUN.toMillis() + " ms (5m)");
        }
    }

    private static ApiException unknown(String name) {
        return new ApiException(
                ErrorCode.NOT_FOUND, "this project has no worker named '" + Json.brief(name, 100) + "'");
    }

    private Deployment serve(Worker worker, int number) {
        table.serve(worker.id(), number, platform.now());
        Deployment deployment = serving(worker.id()).orElseThrow();
        listeners.forEach(listener -> listener.changed(deployment, true));
        return deployment;
    }

    private Optional<Deployment> deployment(Worker worker, int number) {
        return versions(worker).stream()
                .filter(version -> version.number() == number)
                .findFirst()
                .flatMap(version ->
                        manifest(version.buildId()).map(manifest -> new Deployment(worker, version, manifest)));
    }

    private Optional<Manifest> manifest(String buildId) {
        return Optional.ofNullable(manifests.get(buildId))
                .map(SoftReference::get)
                .or(() -> table.sealedManifest(buildId).map(stored -> {
                    Manifest manifest = platform.vault().open(buildId, stored, Manifest.class);
                    manifests.put(buildId, new SoftReference<>(manifest));
                    return manifest;
                }));
    }

    private void discard(Worker worker, Worker.Version version) {
        platform.sandboxes().snapshots().delete(worker.project().annex(), version.snapshotId());
        discardSource(version.buildId());
        table.deleteVersion(version.buildId());
        manifests.remove(version.buildId());
    }

    private void discardSource(String buildId) {
        try {
            if (platform.fleet().isAlone()) {
                sources.delete(buildId);
            } else {
                platform.database().bucket().discard(List.of(buildId), platform.now());
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
