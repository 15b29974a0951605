package dev.glovebox.cli;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.glovebox.machine.ImageName;
import dev.glovebox.machine.Isolation;
import dev.glovebox.machine.drivers.Driver;
import dev.glovebox.machine.drivers.Drivers;
import dev.glovebox.machine.helper.Boundary;
import dev.glovebox.machine.helper.Capacity;
import dev.glovebox.machine.helper.Helper;
import dev.glovebox.machine.helper.HostChecks;
import dev.glovebox.machine.helper.Notary;
import dev.glovebox.machine.helper.Tenancy;
import dev.glovebox.machine.helper.Unprivileged;
import dev.glovebox.server.Site;
import dev.glovebox.server.TlsIdentity;
import dev.glovebox.store.Secret;
import dev.glovebox.store.StoreSettings;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Becomes the root helper, which starts {@link ServerProcess}. */
@Command(
        name = "serve",
        description = "Serve Vercel Sandbox's API.",
        sortOptions = false,
        footer = {
            "",
            "Each option can also be set by a variable, as GLOVEBOX_DATA_DIR sets --data-dir.",
            "With --drain it saves and stops the sandboxes that an earlier server left running, and exits.",
            "",
            "Example:",
            "  glovebox serve --data-dir ./data --listen 127.0.0.1:7420"
        })
final class ServeCommand implements Callable<Integer> {
    @Mixin
    private final DataOption data = new DataOption();

    @Mixin
    private final StoreOptions store = new StoreOptions();

    @Mixin
    private final FleetOptions fleet = new FleetOptions();

    @Option(names = "--listen", paramLabel = "HOST:PORT", description = "Default: 127.0.0.1:7420.")
    private String listen = "127.0.0.1:7420";

    @Option(names = "--tls-cert", paramLabel = "FILE", description = "Serve HTTPS with this PEM certificate chain.")
    private @Nullable Path certificate;

    @Option(
            names = "--tls-key",
            paramLabel = "FILE",
            description = "Its PEM private key, unless the same file holds it.")
    private @Nullable Path key;

    @Mixin
    private final HostOptions host = new HostOptions();

    @Mixin
    private final NetworkOptions network = new NetworkOptions();

    @Mixin
    private final SiteOptions site = new SiteOptions();

    @Mixin
    private final OidcOptions oidc = new OidcOptions();

    @Mixin
    private final StorageOptions storage = new StorageOptions();

    @Mixin
    private final WorkerOptions workers = new WorkerOptions();

    @Option(
            names = "--keep-running",
            description = "On SIGTERM, leave sandboxes running for the next server, as for an upgrade.")
    private boolean keepRunning;

    @Mixin
    private final LimitOptions limits = new LimitOptions();

    /** For {@link EmbeddedServer}. */
    @Option(names = "--embedded", hidden = true)
    private boolean embedded;

    /** Hidden, because what is not is a setting too. */
    @Option(names = "--drain", hidden = true)
    private boolean drain;

    private final CompletableFuture<Integer> exitCode = new CompletableFuture<>();
    private final CompletableFuture<Helper> running = new CompletableFuture<>();
    private volatile boolean prepared;

    @Override
    public Integer call() throws IOException, InterruptedException {
        return serve(store);
    }

    /** Runs {@code serve --drain} with the given stores, and every other setting as a server here would have it. */
    static int drain(StoreOptions store, List<String> options) throws IOException, InterruptedException {
        CommandLine line = Glovebox.commandLine();
        line.parseArgs(
                Stream.concat(Stream.of("serve", "--drain"), options.stream()).toArray(String[]::new));
        return requireNonNull(line.getSubcommands().get("serve"))
                .<ServeCommand>getCommand()
                .serve(store);
    }

    private int serve(StoreOptions store) throws IOException, InterruptedException {
        if (drain) {
            Installation.requireRoot();
            if (!store.namesExternal() && data.directory().isIdle()) {
                return 0;
            }
        }
        if (embedded) {
            // It serves one sandbox.
            limits.pool = 0;
        }
        StoreSettings stores = embedded ? StoreSettings.EMBEDDED : store.settings(System.getenv());
        ServerProcess.Task task = new ServerProcess.Task(
                ListenAddress.parse(embedded ? "0" : listen),
                embedded ? null : tls(),
                embedded ? Site.LOCAL : site.site(),
                embedded ? null : oidc.settings(),
                network.settings(),
                storage.settings(),
                stores,
                (embedded ? new FleetOptions() : fleet).chosen(stores),
                embedded ? workers.unused() : workers.settings(System.getenv()),
                limits.limits(),
                host.requestedIsolation() != null,
                keepRunning && !embedded,
                embedded,
                !embedded && !site.noConsole,
                !site.noConsoleLink && Glovebox.saysToTerminal());
        Capacity capacity = limits.capacity();
        if (embedded) {
            exitWhenStdinCloses();
        }
        HostOptions.Parts parts = host.open(embedded ? null : data.directory());
        Drivers.Choice choice = embedded
                ? parts.drivers().choose(host.requestedIsolation())
                : new Boundary(data.directory()).choose(parts.drivers(), host.requestedIsolation());
        if (choice.isolation() == Isolation.QEMU_EMULATED) {
            Glovebox.say(
                    "warning: QEMU does not count emulation as a security boundary. Use it for tests, not for hostile code");
        } else if (!embedded) {
            Glovebox.say(
                    "isolation: %s, because %s".formatted(choice.isolation().label(), choice.reason()));
        }

        if (!embedded) {
            List<String> problems = HostChecks.problems(host.cgroup);
            if (!problems.isEmpty()) {
                throw new IOException("this host cannot run sandboxes. " + String.join("; ", problems));
            }
        }
        Unprivileged server = Installation.jailed(
                drain ? DrainProcess.class : ServerProcess.class,
                task.store(),
                limits.heap,
                embedded,
                task,
                task.address().port() > 0 && task.address().port() < 1024);

        Runtime.getRuntime().addShutdownHook(new Thread(this::finishAfterSignal));
        int code = 1;
        try (Tenancy tenancy = embedded ? Tenancy.temporary(parts.cache()) : Tenancy.of(data.directory())) {
            if (!embedded) {
                new Boundary(tenancy.data()).record(choice.isolation());
            }
            Notary notary = stores.isFleet() ? store.notary(tenancy.data()) : Notary.NONE;
            Driver driver =
                    parts.drivers().create(choice.isolation(), tenancy.data().machine());
            if (!embedded && !drain) {
                driver.prepare(parts.images().prepare(ImageName.UNIVERSAL).id());
            }
            prepared = true;
            try (Helper helper =
                    new Helper(tenancy, parts.images(), driver, task.limits().guest(), capacity, host.cgroup)) {
                running.complete(helper);
                code = helper.serve(server, notary, ServerProcess.EVICTED);
            }
        } catch (IOException e) {
            // Said here, because the process may end as soon as the exit code is known.
            Glovebox.say(Glovebox.describe(e));
            code = 1;
        } finally {
            exitCode.complete(code);
        }
        return code;
    }

    /** Lets the server stop its sandboxes, and the helper clear up. A build is just abandoned. */
    private void finishAfterSignal() {
        if (prepared) {
            var _ = running.thenAccept(Helper::requestShutdown);
            Runtime.getRuntime().halt(exitCode.join());
        }
    }

    private @Nullable TlsIdentity tls() throws IOException {
        if (certificate == null && key != null) {
            throw new IllegalArgumentException("--tls-key needs --tls-cert");
        }
        return certificate == null
                ? null
                : new TlsIdentity(
                        TextFiles.read(certificate), new Secret(TextFiles.read(requireNonNullElse(key, certificate))));
    }

    /** The pipe closes however the command that embeds this server ends. */
    private static void exitWhenStdinCloses() {
        Thread.ofPlatform().daemon().start(() -> {
            try {
                System.in.transferTo(OutputStream.nullOutputStream());
            } catch (IOException _) {
                // That is an end too.
            }
            System.exit(0);
        });
    }
}
