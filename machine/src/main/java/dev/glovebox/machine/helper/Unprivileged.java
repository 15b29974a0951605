package dev.glovebox.machine.helper;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.attribute.PosixFilePermission.OTHERS_EXECUTE;
import static java.nio.file.attribute.PosixFilePermission.OTHERS_READ;

import dev.glovebox.machine.Machine;
import dev.glovebox.machine.linux.Descriptor;
import dev.glovebox.machine.linux.HostProcess;
import dev.glovebox.machine.linux.Jail;
import dev.glovebox.machine.linux.Program;
import dev.glovebox.machine.linux.Relay;
import dev.glovebox.machine.linux.Stage;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A Java program to run as the data directory's own uid, in a jail where it can write {@link #DATA} and a small /tmp,
 * and sees no other process.
 *
 * @param readable the directories that the command needs, which keep their paths
 * @param input all that it gets on standard input; settings go here so that no secret is on a command line
 */
public record Unprivileged(List<String> command, List<Path> readable, String input, boolean bindsLowPort) {
    public static final String DATA = "/data";

    private static final String SETTINGS = "/etc";

    /** What the helper does while the program runs. It returns when the program has ended, or should. */
    interface Meanwhile {
        void with(HostProcess process) throws IOException, InterruptedException;
    }

    /** Whether a program that is given those directories would find the file, and be allowed to read it. */
    public static boolean couldRead(Path file, DataDirectory data, List<Path> readable) throws IOException {
        if (!Files.isRegularFile(file)) {
            return false;
        }
        Path real = file.toRealPath();
        if (real.startsWith(data.server().toRealPath())) {
            return true;
        }
        List<Path> shared = new ArrayList<>(readable);
        Jail.PROGRAMS.forEach(name -> shared.add(Path.of(name)));
        shared.add(Path.of(SETTINGS));
        for (Path directory : shared) {
            if (Files.exists(directory) && isOpenToAll(directory.toRealPath(), real)) {
                return true;
            }
        }
        return false;
    }

    private static boolean isOpenToAll(Path directory, Path file) throws IOException {
        boolean open = file.startsWith(directory)
                && Files.getPosixFilePermissions(file).contains(OTHERS_READ);
        for (Path above = file.getParent(); above != null && above.startsWith(directory); above = above.getParent()) {
            open &= Files.getPosixFilePermissions(above).contains(OTHERS_EXECUTE);
        }
        return open;
    }

    /** Returns its exit code. */
    public int run(DataDirectory data, Duration deadline) throws IOException, InterruptedException {
        return run(data, null, process -> process.awaitExit(deadline));
    }

    /** @param helper the connection that it inherits, if any; this closes it */
    int run(DataDirectory data, @Nullable Descriptor helper, Meanwhile meanwhile)
            throws IOException, InterruptedException {
        // Root's terminal could be read as well as written.
        try (Relay out = Relay.toStandardOutput();
                Relay err = Relay.toStandardError()) {
            HostProcess process;
            try (helper) {
                process = start(data, helper, out.input(), err.input());
            }
            meanwhile.with(process);
            return process.finish(Duration.ofSeconds(10));
        }
    }

    private HostProcess start(DataDirectory data, @Nullable Descriptor helper, Descriptor out, Descriptor err)
            throws IOException {
        Path directory = data.server();
        int uid = data.serverUid();
        return Stage.run(() -> {
            Jail jail = Jail.withPrograms(uid);
            jail.shareTree(Path.of(SETTINGS));
            jail.mount("/proc", "proc", "hidepid=2");
            jail.mount("/tmp", "tmpfs", "size=64m,mode=1777");
            jail.give(directory, DATA);
            for (Path path : readable) {
                if (!path.startsWith("/usr")) {
                    jail.share(path, path.toString());
                }
            }
            try (Descriptor in = Descriptor.holding(input.getBytes(UTF_8))) {
                Program program = new Program(
                                jail.confine(command, bindsLowPort ? List.of("net_bind_service") : List.of()))
                        .descriptor(0, in)
                        .descriptor(1, out)
                        .descriptor(2, err);
                return (helper == null ? program : program.descriptor(Machine.INHERITED_DESCRIPTOR, helper)).start();
            }
        });
    }
}
