package dev.glovebox.sandboxes;

import dev.glovebox.gateway.Gateway;
import dev.glovebox.machine.Machine;
import dev.glovebox.sandboxes.audit.AuditTrails;
import dev.glovebox.sandboxes.disks.ChunkedDisks;
import dev.glovebox.sandboxes.disks.DiskStore;
import dev.glovebox.sandboxes.disks.LocalDisks;
import dev.glovebox.sandboxes.fleet.Fleet;
import dev.glovebox.sandboxes.fleet.Journal;
import dev.glovebox.sandboxes.fleet.Placement;
import dev.glovebox.store.Database;
import dev.glovebox.store.Lease;
import dev.glovebox.store.MasterKey;
import dev.glovebox.store.Stores;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Makes the parts of the sandbox layer, joins them, and starts what they do in the background. */
final class Parts {

    private static final Duration SWEEP_PERIOD = Duration.ofMinutes(1);

    final Node node;
    final Lifecycle lifecycle;
    final Sessions sessions;
    final SandboxChanges changes;
    final Workshop workshop;
    final Snapshots snapshots;
    final SnapshotArchives archives;
    final Drives drives;
    final CustomImages images;
    final Policies policies;
    final Networks networks;
    final IdentityTokens identities;
    final Meter meter;
    final Pauses pauses;
    final Quotas quotas;
    final DiskShares shares;
    final Pool pool;
    final Placement placement;
    final @Nullable Membership membership;
    final PreviewRoutes previews = new PreviewRoutes();

    Parts(
            Machine machine,
            Gateway gateway,
            Stores stores,
            Path directory,
            Limits limits,
            StorageSettings storage,
            InstantSource clock)
            throws IOException {

        Database database = stores.database();
        MasterKey key = stores.key();
        Lease lease = stores.lease();
        Journal journal = new Journal(directory, stores.blobs());
        Consumer<Path> onChange = lease == null ? _ -> {} : journal::touch;
        DiskStore store = lease == null
                ? new LocalDisks()
                : new ChunkedDisks(
                        lease.node(),
                        machine,
                        database,
                        stores.rawBlobs(),
                        key,
                        directory,
                        Duration.ofMillis(storage.deletionGraceMillis()),
                        clock);
        Fleet fleet = new Fleet(database, lease);
        this.node = new Node(
                fleet,
                machine,
                new SavedDisks(store, fleet),
                database,
                new OutputStore(directory.resolve("output"), onChange),
                new AuditTrails(
                        directory.resolve("audit"),
                        database,
                        Duration.ofMillis(limits.auditRetentionMillis()),
                        clock,
                        onChange),
                limits,
                MemoryBudget.ofHeap(),
                clock,
                new Timers(clock));
        this.placement = new Placement(fleet, database, store);
        Custody custody = new Custody(node, journal, directory.resolve("copies"));
        this.policies = new Policies(database, key);
        this.identities = new IdentityTokens(database, key, clock);
        this.networks = new Networks(node, gateway, policies, key, identities);
        ImagePreparation builtIn = new ImagePreparation(machine, node.disks());
        Spares spares = new Spares(node, networks);
        this.pool = new Pool(node, spares);
        LooseDisks disks = new LooseDisks(node, pool);
        this.sessions = new Sessions(node, networks, previews, builtIn);
        StoredBytes stored = new StoredBytes(node);
        this.shares = new DiskShares(node, sessions);
        this.quotas = new Quotas(node, stored, shares);
        this.workshop = new Workshop(node, networks, builtIn, quotas, shares);
        this.snapshots = new Snapshots(node, disks);
        this.archives = new SnapshotArchives(node, snapshots, workshop, builtIn, disks);
        this.images = new CustomImages(node, storage, builtIn, workshop, disks);
        this.drives = new Drives(node, storage.maxDriveSize(), disks, sessions::find);
        this.meter = new Meter(node, sessions, stored);

        Dozes dozes = new Dozes(node, sessions, networks);
        Boot boot = new Boot(node, networks, drives, dozes);
        this.pauses = new Pauses(node, networks, boot, meter);
        this.lifecycle = new Lifecycle(node, sessions, snapshots, boot, pauses, meter, quotas, drives, custody, shares);
        this.changes = new SandboxChanges(node, lifecycle, sessions, policies, snapshots, images, drives, pool, quotas);
        this.membership = lease == null
                ? null
                : new Membership(node, lease, journal, sessions, lifecycle, networks, snapshots, pool);
        if (fleet.isAlone()) {
            builtIn.keep(database.usage().holdings().builds());
        }
        spares.recover();
        disks.recover();
        new Recovery(node, lifecycle, networks, sessions, snapshots).run();
        machine.onHostFull(() -> lifecycle.deletions().await() || store.giveWay() || pool.giveWay());
        if (membership != null) {
            membership.start(stores, Duration.ofMillis(storage.autosaveMillis()));
        }
        meter.start();
        shares.start();
        dozes.start();

        new Idleness(node, sessions, lifecycle, networks, pauses).start();
        Map.<String, Runnable>of(
                        "trails",
                        () -> node.trails().sweep(custody::erase),
                        "snapshots",
                        snapshots::expire,
                        "images",
                        images::sweep)
                .forEach((chore, sweep) ->
                        node.timers().every(SWEEP_PERIOD, () -> node.fleet().takeTurnAt(chore, sweep)));
    }
}
