package dev.glovebox.workers;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.NullNode;
import dev.glovebox.gateway.policy.Action;
import dev.glovebox.gateway.policy.DomainPattern;
import dev.glovebox.gateway.policy.Header;
import dev.glovebox.gateway.policy.NetworkPolicy;
import dev.glovebox.gateway.policy.RequestMatch;
import dev.glovebox.gateway.policy.Rule;
import dev.glovebox.gateway.policy.TextMatch;
import dev.glovebox.machine.DataSize;
import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.GuestFiles;
import dev.glovebox.sandboxes.SandboxLocks;
import dev.glovebox.sandboxes.Sandboxes;
import dev.glovebox.store.BlobStore;
import dev.glovebox.store.Project;
import dev.glovebox.store.Run;
import dev.glovebox.store.Secret;
import dev.glovebox.store.Worker;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Makes a version of a source archive. Nothing changes for a worker's callers until the last step has worked. */
public final class Builds {
    public static final long MAX_SOURCE_BYTES = 100L << 20;

    /** Files and folders that are no part of a worker's source, at any depth. The last three may hold secrets. */
    public static final List<String> LEFT_OUT = List.of("node_modules", ".git", ".env", ".env.*", ".npmrc");

    private static final Duration LONGEST_BUILD = Duration.ofMinutes(10);
    private static final Duration LONGEST_IMPORT = Duration.ofMinutes(1);

    private static final int CONCURRENT_BUILDS = 3;
    private static final String REGISTRY = "npm.glovebox.internal";

    /**
     * @param deployment null after a failure
     * @param notes what the deployer should know
     */
    public record Result(
            Run run,
            @Nullable Deployment deployment,
            @Nullable Failure failure,
            List<String> notes) {}

    private final Platform platform;
    private final WorkerSettings settings;
    private final Registry registry;
    private final RunHistory history;
    private final Launcher launcher;
    private final Brokering brokering;
    private final BlobStore sources;
    private final RunSlots slots = new RunSlots(CONCURRENT_BUILDS);
    private final SandboxLocks locks;

    Builds(
            Platform platform,
            WorkerSettings settings,
            Registry registry,
            RunHistory history,
            Launcher launcher,
            Brokering brokering,
            BlobStore sources) {
        this.platform = platform;
        this.locks = new SandboxLocks(platform.fleet(), "build");
        this.settings = settings;
        this.registry = registry;
        this.history = history;
        this.launcher = launcher;
        this.brokering = brokering;
        this.sources = sources;
    }

    /**
     * @param archive tar, gzipped or not
     * @param timeout for the worker's runs; null to keep it
     */
    public Result deploy(Project project, String name, InputStream archive, @Nullable Duration timeout, Caller caller)
            throws IOException {
        Registry.checkTimeout(timeout);
        Worker worker = registry.getOrCreate(project, name);
        Run run = history.begin(worker, Run.Kind.BUILD, "", caller);
        RunLog log = history.log(run, caller);
        Deployment deployment = null;
        Failure failure = null;
        try (var _ = locks.lock(project, name);
                var _ = slots.take(project, worker.id(), LONGEST_BUILD)) {
            store(run, archive);
            String snapshotId = compile(run, log);
            deployment = registry.add(worker, run.id(), snapshotId, extract(worker, run, snapshotId, log), timeout);
            registry.prune(worker);
        } catch (IOException | InterruptedException | RuntimeException e) {
            failure = launcher.explain(e);
        } finally {
            log.close();
        }
        Run ended = history.finish(run, failure);
        return deployment == null
                ? new Result(ended, null, failure, List.of())
                : new Result(ended, deployment, null, brokering.notes(deployment));
    }

    private void store(Run run, InputStream archive) {
        if (sources.freeBytes() < platform.sandboxes().limits().diskReserve().bytes() / 2) {
            throw Failure.raise(Failure.Code.UNAVAILABLE, "the host is full: its free disk space is below the reserve");
        }
        try {
            if (!sources.put(run.id(), archive, MAX_SOURCE_BYTES)) {
                throw Failure.raise(
                        Failure.Code.BUILD_FAILED,
                        "a worker's source may have at most " + new DataSize(MAX_SOURCE_BYTES) + ", compressed");
            }
        } catch (IOException e) {
            throw Failure.raise(Failure.Code.UNAVAILABLE, "cannot store the source: " + e.getMessage());
        }
    }

    /** With no variable, and no network but the registry. Returns the snapshot's id. */
    private String compile(Run run, RunLog log) throws IOException, InterruptedException {
        Sandboxes.View sandbox = launcher.boot(run, run.id(), null, registryOnly(), LONGEST_BUILD);
        GuestFiles files = platform.sandboxes().files(sandbox);
        try (InputStream source = sources.open(run.id())) {
            files.makeDirectory("/", Launcher.WORKER, true);
            files.unpack(Launcher.WORKER, source);
        } catch (ApiException e) {
            throw Failure.raise(Failure.Code.BUILD_FAILED, String.valueOf(e.getMessage()));
        }
        for (String script : List.of("build.mjs", "launch.mjs")) {
            try (InputStream in = requireNonNull(Builds.class.getResourceAsStream(script))) {
                files.write(Launcher.TOOLS, script, in.readAllBytes());
            }
        }
        Map<String, String> environment = Map.of(
                "npm_config_registry",
                        "http://" + REGISTRY + settings.registry().getRawPath().replaceFirst("/*$", "/"),
                // Lock files and the registry's own listings name other hosts.
                "npm_config_replace_registry_host", "always",
                "npm_config_cache", "/tmp/npm",
                "npm_config_audit", "false",
                "npm_config_fund", "false",
                "npm_config_update_notifier", "false",
                "npm_config_fetch_retries", "1",
                "npm_config_fetch_retry_mintimeout", "1000",
                "NO_COLOR", "1");
        if (launcher.node(sandbox, "build.mjs", environment, LONGEST_BUILD, log).exitCode() != 0) {
            throw new Failure.Raised(Failure.of(Failure.Code.BUILD_FAILED, "the build failed:\n" + log.tail())
                    .noting(history
                            .audit(run)
                            .lastDenial()
                            .map(denial -> "a build reaches only the npm registry, and the gateway refused " + denial)
                            .stream()
                            .toList()));
        }
        return platform.sandboxes()
                .snapshot(sandbox, 0L)
                .snapshot()
                .orElseThrow()
                .id();
    }

    /** In a fork that is thrown away, since importing the worker needs its variables. */
    private Manifest extract(Worker worker, Run run, String snapshotId, RunLog log)
            throws IOException, InterruptedException {
        Sandboxes.View fork =
                launcher.boot(run, run.id() + RunHistory.FORK, snapshotId, NetworkPolicy.DENY_ALL, LONGEST_IMPORT);
        List<Runnable> held = new ArrayList<>();
        try {
            return ManifestReader.read(launcher.launch(
                    fork,
                    new Launcher.Request(
                            null,
                            NullNode.getInstance(),
                            brokering.forImport(worker),
                            LONGEST_IMPORT,
                            ManifestReader.MAX_BYTES),
                    log,
                    held));
        } catch (IllegalArgumentException e) {
            throw Failure.raise(Failure.Code.INVALID_MANIFEST, "the worker cannot be deployed: " + e.getMessage());
        } finally {
            held.forEach(Runnable::run);
        }
    }

    /** It can only read, and only beneath the registry's path, since its requests carry the operator's login. */
    private NetworkPolicy registryOnly() {
        URI url = settings.registry();
        Secret login = settings.registryAuthorization();
        DomainPattern name = DomainPattern.parse(REGISTRY);
        String path = url.getRawPath().replaceFirst("/*$", "/");
        return new NetworkPolicy(
                NetworkPolicy.Mode.CUSTOM,
                List.of(),
                List.of(),
                List.of(),
                List.of(
                        new Rule(
                                name,
                                new RequestMatch(
                                        path.equals("/")
                                                ? null
                                                : new TextMatch(TextMatch.Kind.STARTS_WITH, path, false),
                                        List.of("GET", "HEAD"),
                                        List.of(),
                                        List.of()),
                                new Action.Service(
                                        new Action.Forward(url),
                                        login == null
                                                ? List.of()
                                                : List.of(new Header("Authorization", login.reveal())))),
                        new Rule(
                                name,
                                RequestMatch.ANY,
                                new Action.Respond(403, List.of(), "A build may only read the registry\n"))));
    }
}
