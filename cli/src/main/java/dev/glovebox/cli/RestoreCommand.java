package dev.glovebox.cli;

import dev.glovebox.machine.helper.Backups;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
        name = "restore",
        description = "Make a new data directory of an archive from 'glovebox backup'.",
        footer = {
            "",
            "Root will mount and run what is in it, so restore only your own.",
            "",
            "Example:",
            "  glovebox restore --data-dir /srv/glovebox glovebox.tar.zst"
        })
final class RestoreCommand implements Callable<Integer> {
    @Mixin
    private final DataOption data = new DataOption();

    @Mixin
    private final HostOptions host = new HostOptions();

    @Parameters(paramLabel = "FILE", description = "The archive to read.")
    private Path file = Path.of("");

    @Override
    public Integer call() throws IOException {
        Backups.restore(file.toRealPath(), data.directory(), host.open().cache());
        Glovebox.say("restored " + data.path + "; sandboxes that were running resume with what they had synced");
        return 0;
    }
}
