package dev.glovebox.machine.drivers;

import static org.apache.commons.compress.archivers.cpio.CpioConstants.C_ISDIR;
import static org.apache.commons.compress.archivers.cpio.CpioConstants.C_ISREG;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import org.apache.commons.compress.archivers.cpio.CpioArchiveEntry;
import org.apache.commons.compress.archivers.cpio.CpioArchiveOutputStream;

/** What a microVM's kernel starts from: the agent, and the drivers that Debian builds as modules. */
final class Initramfs {
    private Initramfs() {}

    static void write(Path file, Path agent, Path modules) throws IOException {
        Path draft = file.resolveSibling(file.getFileName() + ".draft");
        try (CpioArchiveOutputStream archive =
                        new CpioArchiveOutputStream(new BufferedOutputStream(Files.newOutputStream(draft)));
                DirectoryStream<Path> files = Files.newDirectoryStream(modules)) {
            add(archive, "init", agent);
            add(archive, "modules", modules);
            for (Path module : files) {
                add(archive, "modules/" + module.getFileName(), module);
            }
        }
        Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
    }

    private static void add(CpioArchiveOutputStream archive, String name, Path source) throws IOException {
        boolean directory = Files.isDirectory(source);
        CpioArchiveEntry entry = new CpioArchiveEntry(name, directory ? 0 : Files.size(source));
        entry.setMode((directory ? C_ISDIR : C_ISREG) | 0755);
        archive.putArchiveEntry(entry);
        if (!directory) {
            Files.copy(source, archive);
        }
        archive.closeArchiveEntry();
    }
}
