package dev.glovebox.cli;

import static java.util.Objects.requireNonNull;

import dev.glovebox.client.GloveboxClient;
import dev.glovebox.client.Snapshots;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "snapshots",
        description = "Make, list and delete snapshots, roll back to them, and move them between servers.",
        footer = {"", "Example:", "  glovebox create copy --snapshot \"$(glovebox snapshots create web)\""})
final class SnapshotsCommand {
    @Command(name = "list", aliases = "ls", description = "List those that can be used, newest first.")
    void list(
            @Mixin Api api,
            @Parameters(arity = "0..1", paramLabel = "NAME", description = "Only this sandbox's.") @Nullable
                    String name)
            throws IOException, InterruptedException {
        api.table(
                api.client().snapshots().list(name).stream()
                        .filter(snapshot -> !snapshot.deleted())
                        .map(Snapshots.Snapshot::json)
                        .toList(),
                "no snapshots",
                "id",
                "size=/sizeBytes",
                "made=/creationMethod",
                "created=/createdAt",
                "expires=/expiresAt",
                "parent=/parentId");
    }

    @Command(name = "create", description = "End a sandbox's session with a snapshot, and print its id.")
    void create(
            @Mixin Api api,
            @Parameters(paramLabel = "NAME") String name,
            @Option(
                            names = "--expires",
                            paramLabel = "DURATION",
                            description = "After its last use, or never. Default: 30d.")
                    @Nullable
                    String expires)
            throws IOException, InterruptedException {
        Duration lifetime =
                expires == null ? null : expires.equalsIgnoreCase("never") ? Duration.ZERO : Durations.parse(expires);
        Snapshots.Snapshot snapshot = Api.resume(api.client(), name).snapshot(lifetime);
        System.out.println(api.json ? snapshot.json() : snapshot.id());
    }

    @Command(name = "rollback", description = "Stop a sandbox, and have it resume from that snapshot.")
    void rollBack(
            @Mixin Api api, @Parameters(paramLabel = "NAME") String name, @Parameters(paramLabel = "ID") String id)
            throws IOException, InterruptedException {
        api.client().get(name).rollBack(id);
        api.report(api.client().get(name).info().json(), name + " will resume from " + id);
    }

    @Command(
            name = "rm",
            aliases = {"remove", "delete"},
            description = "Delete some.")
    int remove(@Mixin Api api, @Parameters(arity = "1..*", paramLabel = "ID") List<String> ids)
            throws InterruptedException {
        return api.each(
                ids, "deleted", id -> api.client().snapshots().delete(id).json());
    }

    @Command(
            name = "export",
            description = "Write a snapshot, with its image, as one archive.",
            footer = {"", "Example:", "  glovebox snapshots export snap_… web.tar.gz"})
    void export(
            @Parameters(index = "0", paramLabel = "ID", description = "A snapshot, or a sandbox for its current one.")
                    String id,
            @Parameters(index = "1", arity = "0..1", paramLabel = "FILE", description = "Default: standard output.")
                    @Nullable
                    Path positional,
            @Option(
                            names = {"-o", "--output"},
                            paramLabel = "FILE",
                            description = "The same.")
                    @Nullable
                    Path named)
            throws IOException, InterruptedException {
        Path file = named != null ? named : positional;
        boolean toOutput = file == null || file.toString().equals("-");
        if (toOutput && Glovebox.isOnTerminal()) {
            throw new IllegalArgumentException("name a file, or redirect the output");
        }
        GloveboxClient client = Connections.open();
        try (InputStream archive = client.exportSnapshot(id.startsWith("snap_") ? id : client.currentSnapshotOf(id))) {
            if (file == null || toOutput) {
                archive.transferTo(new FileOutputStream(FileDescriptor.out));
                return;
            }
            // So that a failure leaves no part of an archive under the name.
            Path draft =
                    Files.createTempFile(requireNonNull(file.toAbsolutePath().getParent()), ".glovebox", ".draft");
            draft.toFile().deleteOnExit();
            try (OutputStream out = Files.newOutputStream(draft)) {
                archive.transferTo(out);
            }
            Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
        }
    }

    @Command(name = "import", description = "Make a snapshot of such an archive, and print its id.")
    void importArchive(
            @Parameters(
                            arity = "0..1",
                            defaultValue = "-",
                            paramLabel = "FILE",
                            description = "Default: standard input.")
                    Path file)
            throws IOException, InterruptedException {
        try (InputStream archive = open(file)) {
            System.out.println(Connections.open().importSnapshot(archive));
        }
    }

    static InputStream open(Path file) throws IOException {
        if (Files.isDirectory(file)) {
            throw new IOException(file + " is a directory");
        }
        return file.toString().equals("-") ? System.in : Files.newInputStream(file);
    }
}
