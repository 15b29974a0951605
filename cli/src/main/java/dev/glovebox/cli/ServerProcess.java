package dev.glovebox.cli;

import dev.glovebox.gateway.CertificateAuthority;
import dev.glovebox.gateway.Gateway;
import dev.glovebox.gateway.GatewaySettings;
import dev.glovebox.machine.Machine;
import dev.glovebox.machine.MachineException;
import dev.glovebox.machine.helper.Unprivileged;
import dev.glovebox.machine.protocol.Json;
import dev.glovebox.sandboxes.Limits;
import dev.glovebox.sandboxes.Sandboxes;
import dev.glovebox.sandboxes.StorageSettings;
import dev.glovebox.server.ApiServer;
import dev.glovebox.server.ConsolePasses;
import dev.glovebox.server.ConsoleSettings;
import dev.glovebox.server.JsonLogs;
import dev.glovebox.server.Oidc;
import dev.glovebox.server.OidcSettings;
import dev.glovebox.server.Site;
import dev.glovebox.server.TlsIdentity;
import dev.glovebox.server.Tokens;
import dev.glovebox.store.Database;
import dev.glovebox.store.KernelMark;
import dev.glovebox.store.Outages;
import dev.glovebox.store.Project;
import dev.glovebox.store.StoreSettings;
import dev.glovebox.store.Stores;
import dev.glovebox.workers.RunLogs;
import dev.glovebox.workers.WorkerSettings;
import dev.glovebox.workers.Workers;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The unprivileged half of {@code glovebox serve}. Everything in it is wired together here. */
public final class ServerProcess {
    /** @param embedded whether to print its address and a token for the command that embeds it */
    record Task(
            ListenAddress address,
            @Nullable TlsIdentity tls,
            Site site,
            @Nullable OidcSettings oidc,
            GatewaySettings gateway,
            StorageSettings storage,
            StoreSettings store,
            FleetOptions.Chosen fleet,
            WorkerSettings workers,
            Limits limits,
            boolean isolationNamed,
            boolean keepRunning,
            boolean embedded,
            boolean console,
            boolean consoleLink) {}

    /** The exit code of a node that was given up for lost, and is to be started again. */
    static final int EVICTED = 75;

    private static final String URL_FILE = "url";

    private ServerProcess() {}

    static String notedUrl(Path directory) throws IOException {
        if (!Files.exists(directory.resolve(URL_FILE))) {
            throw new IOException("no server has run on this data directory yet; start one, or give --public-url");
        }
        return SiteOptions.checkUrl(Files.readString(directory.resolve(URL_FILE)));
    }

    /** For a server whose sandboxes have stopped. */
    static void leaveFleet(Sandboxes sandboxes, Stores stores, Path directory) {
        Outages.outlast(() -> {
            try {
                new RunLogs(directory, sandboxes.fleet(), stores.database(), stores.blobs()).handOverRest();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        });
        sandboxes.leaveFleet();
    }

    public static void main(String[] arguments) {
        Runtime runtime = Runtime.getRuntime();
        try {
            Task task = Json.read(System.in.readAllBytes(), Task.class);
            Path directory = Path.of(Unprivileged.DATA);
            InstantSource clock = InstantSource.system();
            // Without stopping anything: the sandboxes wait for the next server.
            Machine machine = Machine.inherited(() -> runtime.halt(1));
            // Each loads much code, and the first sandbox would wait for one after the other.
            CompletableFuture<Gateway> gateway =
                    CompletableFuture.supplyAsync(() -> new Gateway(task.gateway(), clock), Thread::startVirtualThread);
            var _ = gateway.thenRunAsync(
                    () -> CertificateAuthority.create(clock.instant()), Thread::startVirtualThread);
            Stores stores = new Stores(directory, task.store(), task.fleet().lease(), () -> {
                Glovebox.say(
                        task.store().isFleet()
                                ? "the fleet has given this node up for lost; it clears its sandboxes away and joins again"
                                : "another server took the database while it was out of reach");
                runtime.halt(task.store().isFleet() ? EVICTED : 1);
            });
            Database database = stores.database();
            if (task.store().isFleet()) {
                KernelMark.check(
                        database.sealed(), machine.describeHost().isolation().isMicroVm(), task.isolationNamed());
            }
            Tokens tokens = new Tokens(
                    database,
                    stores.key(),
                    clock,
                    task.oidc() == null ? null : new Oidc(task.oidc(), gateway.join(), clock));
            Sandboxes sandboxes =
                    new Sandboxes(machine, gateway.join(), stores, directory, task.limits(), task.storage(), clock);
            Workers workers =
                    Workers.start(sandboxes, database, stores.key(), stores.blobs(), directory, task.workers(), clock);
            ApiServer server = ApiServer.start(
                    task.address().host(),
                    task.address().port(),
                    task.fleet().resolve(task.store()),
                    task.tls(),
                    task.site(),
                    stores,
                    sandboxes,
                    workers,
                    tokens,
                    task.console()
                            ? new ConsoleSettings(
                                    Glovebox.version(), machine.describeHost().isolation(), database, clock)
                            : null,
                    clock);
            runtime.addShutdownHook(new Thread(() -> {
                workers.shutDown().run();
                sandboxes.shutDown(task.keepRunning());
                server.stop();
                if (!task.keepRunning()) {
                    try {
                        leaveFleet(sandboxes, stores, directory);
                    } catch (RuntimeException e) {
                        Glovebox.say("not all is saved; keep the data directory, and serve it again: "
                                + Glovebox.describe(e));
                        JsonLogs.flush();
                        runtime.halt(1);
                    }
                    // Otherwise commands are still being followed, and must find it open to the last.
                    stores.close();
                }
                JsonLogs.flush();
                runtime.halt(0);
            }));

            sandboxes.fillPool();
            String url = task.address().url(task.tls() != null, server.port());
            if (task.embedded()) {
                System.out.println(url + " "
                        + tokens.issue(new Project("local", "run"), "", Set.of(), null)
                                .reveal());
            } else {
                if (task.tls() == null
                        && !ListenAddress.isLoopback(task.address().host())) {
                    Glovebox.say(
                            "warning: without --tls-cert, tokens cross the network in the clear unless a proxy adds TLS");
                }
                String reachedAt = task.site().publicUrl() != null
                        ? task.site().publicUrl().toString()
                        : url.replaceFirst("//(0\\.0\\.0\\.0|\\[::])", "//localhost");
                Files.writeString(directory.resolve(URL_FILE), reachedAt);
                if (task.console() && task.consoleLink()) {
                    Glovebox.say("console: %s (works once, for %d minutes)"
                            .formatted(
                                    tokens.console().link(reachedAt).reveal(),
                                    ConsolePasses.LINK_LIFETIME.toMinutes()));
                }
                Glovebox.say("listening on " + url);
            }
        } catch (IOException | MachineException | RuntimeException e) {
            Glovebox.say(Glovebox.describe(e));
            runtime.halt(1);
        }
    }
}
