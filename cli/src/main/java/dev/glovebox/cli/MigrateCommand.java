package dev.glovebox.cli;

import dev.glovebox.machine.helper.Tenancy;
import dev.glovebox.store.StoreSettings;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
        name = "migrate",
        description =
                "Move a data directory's database to PostgreSQL, and its blobs to S3. Its server must be stopped.",
        footer = {
            "",
            "Disks, output and audit trails stay in the data directory. If this is interrupted, run it again.",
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

    @Mixin
    final ConfigOption config = new ConfigOption();

    @Override
    public Integer call() throws IOException, InterruptedException {
        if (!store.namesExternal()) {
            throw new IllegalArgumentException("give --database, --blob-store or both");
        }
        StoreSettings settings = store.orKeptKey(data).settings(System.getenv());
        Installation.requireRoot();
        try (var _ = Tenancy.of(data.existing().directory())) {
            int code = data.runJailed(MigrateProcess.class, settings, settings, LONGEST);
            if (code == 0 && settings.database() != null && settings.masterKey() == null) {
                Glovebox.say(
                        "from now on give the master key too, in GLOVEBOX_MASTER_KEY or --master-key-file; it is in "
                                + data.path.resolve("server/master.key"));
            }
            return code;
        }
    }
}
