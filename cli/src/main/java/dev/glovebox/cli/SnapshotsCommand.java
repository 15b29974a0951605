package dev.glovebox.cli;

import static java.util.Objects.requireNonNull;

import dev.glovebox.client.GloveboxClient;
import java.io.Console;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "snapshots",
        description = "Move snapshots between servers and drivers. Uses GLOVEBOX_URL and GLOVEBOX_TOKEN.")
final class SnapshotsCommand {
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
        if (toOutput
                && Optional.ofNullable(System.console())
                        .filter(Console::isTerminal)
                        .isPresent()) {
            throw new IllegalArgumentException("name a file, or redirect the output");
        }
        GloveboxClient client = Remote.required().client();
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
            System.out.println(Remote.required().client().importSnapshot(archive));
        }
    }

    static InputStream open(Path file) throws IOException {
        if (Files.isDirectory(file)) {
            throw new IOException(file + " is a directory");
        }
        return file.toString().equals("-") ? System.in : Files.newInputStream(file);
    }
}
