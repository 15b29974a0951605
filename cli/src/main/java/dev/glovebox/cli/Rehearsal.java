package dev.glovebox.cli;

import dev.glovebox.client.Endpoint;
import dev.glovebox.client.GloveboxException;
import dev.glovebox.gateway.CertificateAuthority;
import dev.glovebox.gateway.Gateway;
import dev.glovebox.gateway.GatewaySettings;
import dev.glovebox.machine.Isolation;
import dev.glovebox.machine.Machine;
import dev.glovebox.machine.linux.Host;
import dev.glovebox.machine.linux.Program;
import dev.glovebox.machine.protocol.Json;
import dev.glovebox.sandboxes.Limits;
import dev.glovebox.sandboxes.Sandboxes;
import dev.glovebox.sandboxes.StorageSettings;
import dev.glovebox.server.ApiServer;
import dev.glovebox.server.ConsoleSettings;
import dev.glovebox.server.Site;
import dev.glovebox.server.Tokens;
import dev.glovebox.store.Database;
import dev.glovebox.store.Project;
import dev.glovebox.store.Secret;
import dev.glovebox.store.StoreSettings;
import dev.glovebox.store.Stores;
import dev.glovebox.workers.WorkerSettings;
import dev.glovebox.workers.Workers;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Run once by the build, under the JDK's recorder, so that the classes that commands load at start-up are in the AOT
 * cache. It goes through a server's and a client's motions as far as they go without root.
 */
public final class Rehearsal {
    private Rehearsal() {}

    public static void main(String[] arguments) throws IOException, InterruptedException {
        Glovebox.commandLine().parseArgs("run", "--timeout", "1s", "--", "true");
        Glovebox.commandLine().parseArgs("serve");
        List.of("create", "ls", "usage").forEach(name -> Glovebox.commandLine().parseArgs(name));
        Glovebox.commandLine().parseArgs("exec", "name", "--", "true");
        Limits limits = new LimitOptions().limits();
        StorageSettings storage = new StorageOptions().settings();
        WorkerSettings workers = new WorkerOptions().unused();
        GatewaySettings gateway = new NetworkOptions().settings();
        Json.read(
                Json.write(new ServerProcess.Task(
                        ListenAddress.parse("0"),
                        null,
                        Site.LOCAL,
                        null,
                        gateway,
                        storage,
                        StoreSettings.EMBEDDED,
                        new FleetOptions().chosen(StoreSettings.EMBEDDED),
                        workers,
                        limits,
                        false,
                        false,
                        true,
                        false,
                        false)),
                ServerProcess.Task.class);
        Program.of("true").run();
        CertificateAuthority.create(Instant.EPOCH);

        Path directory = Files.createTempDirectory("glovebox-rehearsal");
        InstantSource clock = InstantSource.system();
        try (Stores stores = new Stores(directory, StoreSettings.EMBEDDED, () -> {})) {
            Database database = stores.database();
            Tokens tokens = new Tokens(database, stores.key(), clock);
            Sandboxes sandboxes = new Sandboxes(
                    Machine.unconnected(), new Gateway(gateway, clock), stores, directory, limits, storage, clock);
            Workers started =
                    Workers.start(sandboxes, database, stores.key(), stores.blobs(), directory, workers, clock);
            ApiServer server = ApiServer.start(
                    "127.0.0.1",
                    0,
                    null,
                    null,
                    Site.LOCAL,
                    stores,
                    sandboxes,
                    started,
                    tokens,
                    new ConsoleSettings(Glovebox.version(), Isolation.GVISOR, database, clock),
                    clock);
            Secret token = tokens.issue(new Project("team", "project"), "", Set.of(), null);
            try {
                new Endpoint(URI.create("http://127.0.0.1:" + server.port()), token.reveal(), null)
                        .client()
                        .createEphemeral(null, Map.of());
            } catch (GloveboxException _) {
                // There is no helper to start it.
            }
            started.shutDown().run();
            server.stop();
        } finally {
            Host.deleteTree(directory);
        }
        System.exit(0);
    }
}
