package dev.glovebox.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.Pipe;
import java.nio.file.DirectoryStream;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Predicate;
import java.util.zip.GZIPOutputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;
import org.jspecify.annotations.Nullable;

/** Packs local files as they are sent. Links inside a directory stay links. */
final class Tarball {
    private static final int BUFFER_BYTES = 64 * 1024;

    interface Contents {
        void addTo(Tarball tarball) throws IOException;
    }

    interface Sender<T> {
        T send(InputStream archive) throws IOException, InterruptedException;
    }

    private final TarArchiveOutputStream tar;

    private final CopyProgress progress;

    private Tarball(OutputStream out, CopyProgress progress) {
        this.progress = progress;
        tar = new TarArchiveOutputStream(out, UTF_8.name());
        tar.setLongFileMode(TarArchiveOutputStream.LONGFILE_POSIX);
        tar.setBigNumberMode(TarArchiveOutputStream.BIGNUMBER_POSIX);
    }

    /** If a file cannot be read, the stream fails, so that part of an archive never passes for the whole. */
    static <T> T send(Contents contents, boolean compressed, CopyProgress progress, Sender<T> sender)
            throws IOException, InterruptedException {
        Pipe pipe = Pipe.open();
        AtomicReference<@Nullable IOException> failure = new AtomicReference<>();
        Thread.ofPlatform().daemon().start(() -> {
            try {
                OutputStream out = new BufferedOutputStream(Channels.newOutputStream(pipe.sink()), BUFFER_BYTES);
                Tarball tarball = new Tarball(compressed ? new GZIPOutputStream(out, BUFFER_BYTES) : out, progress);
                contents.addTo(tarball);
                tarball.tar.close();
            } catch (IOException e) {
                failure.set(e);
                try (Pipe.SinkChannel _ = pipe.sink();
                        Pipe.SourceChannel _ = pipe.source()) {
                    // The source is closed first, so its reader gets an error and not the end.
                } catch (IOException alsoClosing) {
                    e.addSuppressed(alsoClosing);
                }
            }
        });
        try (InputStream archive = Channels.newInputStream(pipe.source())) {
            return sender.send(archive);
        } catch (IOException e) {
            // A file that could not be read is the cause of whatever is said of the archive.
            throw failure.get() instanceof FileSystemException cause ? cause : e;
        }
    }

    /** @param wanted asked of everything beneath the source */
    void add(Path source, String name, Predicate<Path> wanted) throws IOException {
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
        entry.setMode(
                source.getFileSystem().supportedFileAttributeViews().contains("unix")
                        ? (Integer) Files.getAttribute(source, "unix:mode", NOFOLLOW_LINKS) & 0777
                        : 0755);
        entry.setModTime(0);
        if (file.isSymbolicLink()) {
            entry.setLinkName(Files.readSymbolicLink(source).toString());
        } else if (file.isRegularFile()) {
            entry.setSize(file.size());
        }
        tar.putArchiveEntry(entry);
        if (file.isRegularFile()) {
            copy(source, file.size());
            progress.file();
        }
        tar.closeArchiveEntry();
        if (file.isDirectory()) {
            try (DirectoryStream<Path> children = Files.newDirectoryStream(source, wanted::test)) {
                for (Path child : children) {
                    add(child, name + "/" + child.getFileName(), wanted);
                }
            }
        }
    }

    /** Of a file that grows meanwhile, what it had at first. */
    private void copy(Path source, long size) throws IOException {
        try (InputStream in = Files.newInputStream(source)) {
            byte[] buffer = new byte[BUFFER_BYTES];
            for (long left = size; left > 0; ) {
                int length = in.read(buffer, 0, (int) Math.min(left, buffer.length));
                if (length < 0) {
                    throw new FileSystemException(source.toString(), null, "it shrank while it was being copied");
                }
                tar.write(buffer, 0, length);
                progress.add(length);
                left -= length;
            }
        }
    }
}
