package dev.glovebox.machine.linux;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;

/**
 * Reaches the files that a jailed program makes for root. The program may be in a guest's hands, so a link is never
 * followed: only the last part of a path may be in a directory that it can write.
 */
public final class JailedFiles {
    private static final int NAME_ONLY = 0x200000;
    private static final int NO_FOLLOW = 0x20000;
    private static final long MAX_BYTES = 16 << 20;

    private JailedFiles() {}

    public static void copy(HostProcess program, String path, Path to) throws IOException {
        try (Descriptor file = find(program, path)) {
            if (!Files.isRegularFile(file.path()) || Files.size(file.path()) > MAX_BYTES) {
                throw new IOException("the runtime's " + path + " is not a small file");
            }
            try (FileChannel from = FileChannel.open(file.path());
                    FileChannel into = FileChannel.open(to, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE)) {
                into.transferFrom(from, 0, MAX_BYTES);
            }
        }
    }

    /** The descriptor's own path leads to that file, or if it is a link, nowhere. */
    static Descriptor find(HostProcess program, String path) throws IOException {
        Descriptor file = Descriptor.open(Path.of("/proc/" + program.pid() + "/root" + path), NAME_ONLY | NO_FOLLOW);
        // Otherwise the number may have been another process's.
        if (program.awaitExit(Duration.ZERO)) {
            file.close();
            throw new IOException("the runtime has ended");
        }
        return file;
    }
}
