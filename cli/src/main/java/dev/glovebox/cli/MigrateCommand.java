package dev.glovebox.cli;

import dev.glovebox.machine.helper.Tenancy;
import dev.glovebox.store.StoreSettings;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "migrate",
        description = "Move a data directory's records to PostgreSQL, and its files to S3. Its server must be stopped.",
        footer = {
            "",
            "With both flags it stops any sandbox that is left, and sends disks, images, output and audit trails too.",
            "If this is interrupted, run it again.",
            "",
            "Example:",
            "  glovebox migrate --data-dir /srv/glovebox --database postgresql://glovebox@db/glovebox --blob-store s3://glovebox"
        })
final class MigrateCommand implements Callable<Integer> {
    private static final Duration LONGEST = Duration.ofDays(7);

    @Mixin
    private final DataOption data = new DataOption();

    @Mixin
    private final StoreOptions store = new StoreOptions();

    @Option(
            names = "--cache-dir",
            paramLabel = "DIR",
            description = "Where the server's images are, if not in the usual place.")
    private @Nullable Path cache;

    @Mixin
    final ConfigOption config = new ConfigOption();

    @Override
    public Integer call() throws IOException, InterruptedException {
        if (!store.namesExternal()) {
            throw new IllegalArgumentException("give --database, --blob-store or both");
        }
        StoreSettings settings = store.orKeptKey(data).settings(System.getenv());
        Installation.requireRoot();
        int code;
        try (var _ = Tenancy.of(data.existing().directory())) {
            code = data.runJailed(MigrateProcess.class, settings, settings, LONGEST);
        }
        if (code == 0 && settings.isFleet()) {
            Glovebox.say("sending the disks, output and audit trails");
            code = ServeCommand.drain(store.orOwnKey(data), serverOptions());
        }
        if (code == 0 && settings.database() != null && settings.masterKey() == null) {
            Glovebox.say("from now on give the master key too, in GLOVEBOX_MASTER_KEY or --master-key-file; it is in "
                    + data.path.resolve(settings.isFleet() ? "machine/master.key" : "server/master.key"));
        }
        return code;
    }

    private List<String> serverOptions() {
        List<String> options = new ArrayList<>(List.of("--data-dir=" + data.path));
        if (config.file != null) {
            options.add("--config=" + config.file);
        }
        if (cache != null) {
            options.add("--cache-dir=" + cache);
        }
        return options;
    }
}
