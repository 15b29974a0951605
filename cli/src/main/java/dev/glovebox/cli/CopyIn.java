package dev.glovebox.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.glovebox.client.RemoteSandbox;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.Channels;
import java.nio.channels.Pipe;
import java.nio.file.DirectoryStream;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;
import org.jspecify.annotations.Nullable;

/** Copies local files and directories into a sandbox, as one streamed archive. Links inside a directory stay links. */
final class CopyIn {
    private static final int BUFFER_BYTES = 64 * 1024;

    private CopyIn() {}

    /** So that a wrong path is reported before any sandbox is started. */
    static void check(Transfer transfer) throws IOException {
        Path source = Path.of(transfer.source()).toRealPath();
        if (!Files.isDirectory(source) && !Files.isRegularFile(source)) {
            throw new IOException(source + " is not a file or directory");
        }
    }

    static void copy(List<Transfer> transfers, RemoteSandbox sandbox) throws IOException, InterruptedException {
        List<String> targets = new ArrayList<>();
        for (Transfer transfer : transfers) {
            targets.add(target(transfer, sandbox));
        }
        Pipe pipe = Pipe.open();
        AtomicReference<@Nullable IOException> unreadable = new AtomicReference<>();
        Thread packer = Thread.ofPlatform().daemon().start(() -> {
            try (Pipe.SinkChannel sink = pipe.sink()) {
                TarArchiveOutputStream tar = new TarArchiveOutputStream(
                        new BufferedOutputStream(Channels.newOutputStream(sink), BUFFER_BYTES), UTF_8.name());
                tar.setLongFileMode(TarArchiveOutputStream.LONGFILE_POSIX);
                tar.setBigNumberMode(TarArchiveOutputStream.BIGNUMBER_POSIX);
                for (int i = 0; i < transfers.size(); i++) {
                    add(tar, Path.of(transfers.get(i).source()).toRealPath(), targets.get(i));
                }
                tar.close();
            } catch (IOException e) {
                unreadable.set(e);
            }
        });
        try (InputStream archive = Channels.newInputStream(pipe.source())) {
            sandbox.unpack(archive);
            packer.join();
        } catch (IOException e) {
            // A file that could not be read is the cause of whatever the server says of the archive.
            throw unreadable.get() instanceof FileSystemException cause ? cause : e;
        }
        IOException failure = unreadable.get();
        if (failure != null) {
            throw failure;
        }
    }

    private static String target(Transfer transfer, RemoteSandbox sandbox) throws IOException, InterruptedException {
        boolean intoDirectory = !transfer.destination().isEmpty()
                && Files.isRegularFile(Path.of(transfer.source()))
                && sandbox.start(List.of("/usr/bin/test", "-d", transfer.destination()), false, null)
                                .await(System.err, System.err)
                                .exitCode()
                        == 0;
        String target = (intoDirectory ? transfer.intoDirectory() : transfer).target();
        return target.startsWith("/") ? target : sandbox.directory() + "/" + target;
    }

    private static void add(TarArchiveOutputStream tar, Path source, String name) throws IOException {
        BasicFileAttributes file = Files.readAttributes(source, BasicFileAttributes.class, NOFOLLOW_LINKS);
        if (file.isOther()) {
            Glovebox.say("not copying " + source + ", which is not a file, directory or link");
            return;
        }
        TarArchiveEntry entry = new TarArchiveEntry(
                name,
                file.isDirectory()
                        ? TarConstants.LF_DIR
                        : file.isSymbolicLink() ? TarConstants.LF_SYMLINK : TarConstants.LF_NORMAL,
                true);
        entry.setMode((Integer) Files.getAttribute(source, "unix:mode", NOFOLLOW_LINKS) & 0777);
        entry.setModTime(0);
        if (file.isSymbolicLink()) {
            entry.setLinkName(Files.readSymbolicLink(source).toString());
        } else if (file.isRegularFile()) {
            entry.setSize(file.size());
        }
        tar.putArchiveEntry(entry);
        if (file.isRegularFile()) {
            Files.copy(source, tar);
        }
        tar.closeArchiveEntry();
        if (file.isDirectory()) {
            try (DirectoryStream<Path> children = Files.newDirectoryStream(source)) {
                for (Path child : children) {
                    add(tar, child, name + "/" + child.getFileName());
                }
            }
        }
    }
}
