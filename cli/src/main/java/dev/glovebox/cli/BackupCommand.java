package dev.glovebox.cli;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.glovebox.machine.helper.Backups;
import dev.glovebox.store.StoreSettings;
import dev.glovebox.store.Stores;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "backup",
        description = "Write a whole data directory to one archive. Its server may be running.",
        footer = {
            "",
            "The archive holds the master key and every tenant's files.",
            "",
            "Example:",
            "  glovebox backup --data-dir /srv/glovebox glovebox.tar.zst"
        })
final class BackupCommand implements Callable<Integer> {
    @Mixin
    private final DataOption data = new DataOption();

    @Mixin
    private final StoreOptions store = new StoreOptions();

    @Mixin
    private final HostOptions host = new HostOptions();

    @Option(
            names = "--without-images",
            description =
                    "Leave out the builds of images that its disks lie over. Restoring then needs a cache directory that has them.")
    private boolean withoutImages;

    @Parameters(paramLabel = "FILE", description = "The archive to write.")
    private Path file = Path.of("");

    @Override
    public Integer call() throws IOException {
        if (store.namesExternal() || Stores.hasMoved(data.path.resolve("server"))) {
            throw new IOException(
                    "backup covers only a server with neither --database nor --blob-store. Instead stop the server, then save the database with pg_dump, the bucket with your store's tools, the master key, and the data directory with a tool that keeps holes");
        }
        if (Files.isDirectory(file)
                || file.toAbsolutePath()
                        .normalize()
                        .startsWith(data.directory().path().normalize())) {
            throw new IOException(file + " must be a file outside the data directory");
        }
        Backups.write(data.existing().directory(), host.open().cache(), !withoutImages, file.toAbsolutePath(), () -> {
            try {
                if (data.runJailed(BackupProcess.class, StoreSettings.EMBEDDED, "", DataOption.SHORT_JOB) != 0) {
                    throw new IOException("cannot copy the database");
                }
                return true;
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new InterruptedIOException();
            }
        });
        String caller = System.getenv().getOrDefault("SUDO_UID", "");
        if (caller.matches("\\d{1,9}")) {
            Files.setAttribute(file, "unix:uid", Integer.parseInt(caller), NOFOLLOW_LINKS);
        }
        Glovebox.say("wrote %s (%d MiB)".formatted(file, Math.ceilDiv(Files.size(file), 1 << 20)));
        return 0;
    }
}
