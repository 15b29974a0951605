package dev.glovebox.workers;

import dev.glovebox.sandboxes.Sandboxes;
import dev.glovebox.store.BlobStore;
import dev.glovebox.store.Database;
import dev.glovebox.store.MasterKey;
import dev.glovebox.store.StateTable;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Map;

/** The public interface to workers. Every call names a project or takes what one gave, and finds nothing of another's. */
public record Workers(
        Registry registry,
        Builds builds,
        Runs runs,
        RunHistory history,
        Variables variables,
        OAuthGrants grants,
        Syncs syncs,
        Tables tables,
        Mirrors mirrors,
        Schedules schedules,
        Webhooks webhooks,
        Computers computers,
        Runnable shutDown) {
    /** Clears away the runs that an earlier server left, and goes on with its syncs, schedules and queues. */
    public static Workers start(
            Sandboxes sandboxes,
            Database database,
            MasterKey key,
            BlobStore sources,
            Path directory,
            WorkerSettings settings,
            InstantSource clock)
            throws IOException {
        Scheduler scheduler = new Scheduler(database, sandboxes, clock);
        Vault vault = new Vault(key);
        Platform platform = new Platform(
                sandboxes,
                database,
                vault,
                new States(database.states(), vault, () -> database.afterCommit(scheduler::wake)),
                clock);

        Registry registry = new Registry(platform, sources);
        RunHistory history =
                new RunHistory(platform, new RunLogs(directory, sandboxes.fleet(), database, sources), sources);
        Variables variables = new Variables(platform, registry);
        OAuthGrants grants = new OAuthGrants(platform, variables);
        Brokering brokering = new Brokering(registry, variables, grants);
        Launcher launcher = new Launcher(sandboxes);
        Runs runs = new Runs(registry, history, launcher, brokering, new RunSlots(settings.concurrentRuns()));
        Builds builds = new Builds(platform, settings, registry, history, launcher, brokering, sources);
        Syncs syncs = new Syncs(platform, registry, runs);
        Mirrors mirrors = new Mirrors(platform, registry, variables);
        Schedules schedules = new Schedules(platform, registry, runs);
        Webhooks webhooks = new Webhooks(platform, registry, runs);

        history.recover();
        scheduler.start(
                Map.of(
                        StateTable.Kind.SYNC,
                        syncs::step,
                        StateTable.Kind.MIRROR,
                        mirrors::step,
                        StateTable.Kind.SCHEDULE,
                        schedules::step,
                        StateTable.Kind.WEBHOOK,
                        webhooks::step,
                        StateTable.Kind.AUTHORIZATION,
                        grants::expire),
                () -> {
                    history.sweep();
                    webhooks.sweep();
                    registry.sweep();
                });
        if (!sandboxes.fleet().isAlone()) {
            scheduler.every(Duration.ofSeconds(2), history::tendFleet);
        }
        return new Workers(
                registry,
                builds,
                runs,
                history,
                variables,
                grants,
                syncs,
                new Tables(database.rows()),
                mirrors,
                schedules,
                webhooks,
                new Computers(platform, builds),
                scheduler::close);
    }
}
