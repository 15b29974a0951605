package dev.glovebox.workers;

import dev.glovebox.sandboxes.ApiException;
import dev.glovebox.sandboxes.ErrorCode;
import dev.glovebox.sandboxes.Sandboxes;
import dev.glovebox.sandboxes.audit.AuditTrail;
import dev.glovebox.store.BlobStore;
import dev.glovebox.store.Ids;
import dev.glovebox.store.Outages;
import dev.glovebox.store.Page;
import dev.glovebox.store.Project;
import dev.glovebox.store.Run;
import dev.glovebox.store.RunTable;
import dev.glovebox.store.Worker;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** The records, logs and audit trails of runs. */
public final class RunHistory {
    /** What a build's second sandbox has after the run's id in its name. */
    static final String FORK = "-manifest";

    private static final Duration RETENTION = Duration.ofDays(30);
    private static final int KEPT_PER_WORKER = 5000;

    private final Platform platform;
    private final RunTable table;
    private final RunLogs logs;
    private final BlobStore sources;

    RunHistory(Platform platform, RunLogs logs, BlobStore sources) {
        this.platform = platform;
        this.table = platform.database().runs();
        this.logs = logs;
        this.sources = sources;
    }

    /** @param user null for everyone's */
    public Page<Run> list(Project project, String worker, @Nullable String user, Page.Request request) {
        return table.list(project, worker, user, request);
    }

    public Run get(Project project, String id) {
        return table.find(id)
                .filter(run -> run.project().equals(project))
                .orElseThrow(() ->
                        new ApiException(ErrorCode.NOT_FOUND, "this project has no run '" + Json.brief(id, 100) + "'"));
    }

    public InputStream logs(Run run) throws IOException {
        return logs.open(run.id());
    }

    public AuditTrail audit(Run run) throws IOException {
        return platform.sandboxes().audit(run.project().annex(), run.id());
    }

    /** Before its sandbox exists, so that a later server finds every one that was left. */
    Run begin(Worker worker, Run.Kind kind, String capability, Caller caller) {
        Instant now = platform.now();
        Run run = new Run(
                Ids.next("run", now),
                worker.project(),
                worker.name(),
                kind == Run.Kind.BUILD ? 0 : worker.version(),
                kind,
                capability,
                caller.tokenId(),
                caller.user(),
                now,
                null);
        table.insert(run, platform.fleet().name());
        return run;
    }

    RunLog log(Run run, Caller caller) {
        return new RunLog(logs.file(run.id()), caller.logs());
    }

    /** Deletes its sandboxes, and all that a build made unless that became a version. If this fails, the next server does it, or this one after an outage. */
    Run finish(Run run, @Nullable Failure failure) throws IOException {
        try {
            return clearAway(run, failure);
        } catch (IOException | RuntimeException e) {
            Outages.repairAfter(e, () -> {
                try {
                    clearAway(run, failure);
                } catch (IOException again) {
                    throw new UncheckedIOException(again);
                }
            });
            throw e;
        }
    }

    private Run clearAway(Run run, @Nullable Failure failure) throws IOException {
        boolean deployed = run.kind() == Run.Kind.BUILD
                && platform.database().workers().sealedManifest(run.id()).isPresent();
        Duration cpu = null;
        for (String name : run.kind() == Run.Kind.BUILD ? List.of(run.id() + FORK, run.id()) : List.of(run.id())) {
            try {
                Duration used = delete(run, name, !deployed).sandbox().totalCpu();
                cpu = cpu == null ? used : cpu.plus(used);
            } catch (ApiException e) {
                if (e.code() != ErrorCode.NOT_FOUND) {
                    throw e;
                }
            }
        }
        if (run.kind() == Run.Kind.BUILD && !deployed) {
            sources.delete(run.id());
        }
        Run.Ending ending = failure == null || deployed
                ? new Run.Ending(platform.now(), cpu, null, null)
                : new Run.Ending(platform.now(), cpu, failure.code().label(), failure.message());
        table.finish(run.id(), ending);
        return run.ended(ending);
    }

    /** Only a build's caller waits for it. */
    private Sandboxes.View delete(Run run, String sandbox, boolean withSnapshots) {
        Sandboxes sandboxes = platform.sandboxes();
        Project annex = run.project().annex();
        if (run.kind() != Run.Kind.BUILD) {
            return sandboxes.deleteSoon(annex, sandbox);
        }
        sandboxes.stop(sandboxes.get(annex, sandbox));
        return sandboxes.delete(annex, sandbox, withSnapshots);
    }

    /** Runs once, before any run. */
    void recover() {
        interrupt(table.unfinished(platform.fleet().name()));
    }

    /** Ends the runs of nodes that have gone, and hands over this one's logs. */
    void tendFleet() throws IOException {
        platform.fleet().takeTurnAt("orphaned runs", () -> interrupt(table.orphaned()));
        logs.handOverRest();
    }

    private void interrupt(List<Run> left) {
        for (Run run : left) {
            try {
                finish(run, Failure.of(Failure.Code.INTERRUPTED, "the server stopped during this run"));
            } catch (IOException | RuntimeException e) {
                LoggerFactory.getLogger(RunHistory.class).warn("cannot clear away run {}", run.id(), e);
            }
        }
    }

    void sweep() throws IOException {
        List<String> batch;
        do {
            batch = table.expired(platform.now().minus(RETENTION), KEPT_PER_WORKER);
            logs.delete(batch, platform.now());
            table.delete(batch);
        } while (!batch.isEmpty());
    }
}
