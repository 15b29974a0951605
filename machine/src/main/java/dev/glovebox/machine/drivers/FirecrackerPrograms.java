package dev.glovebox.machine.drivers;

import dev.glovebox.machine.linux.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** A {@code firecracker} and its {@code jailer}, which root runs. */
public record FirecrackerPrograms(Path firecracker, Path jailer) {
    /** The first that can limit the rate of a guest's console. */
    private static final int OLDEST_MINOR = 16;

    private static final Pattern VERSION = Pattern.compile(" v(1\\.(\\d{1,4})\\.\\S+)");
    private static final int WRITABLE_BY_OTHERS = 022;

    static FirecrackerPrograms in(Path directory) {
        return new FirecrackerPrograms(directory.resolve("firecracker"), directory.resolve("jailer"));
    }

    static Optional<FirecrackerPrograms> onHost() {
        return Program.find("firecracker")
                .flatMap(main -> Program.find("jailer").map(jailer -> new FirecrackerPrograms(main, jailer)));
    }

    /** Returns them without links, if they are of one release that is new enough, and only root can change them. */
    FirecrackerPrograms checked() throws IOException {
        FirecrackerPrograms real = new FirecrackerPrograms(trusted(firecracker), trusted(jailer));
        MatchResult version = version(real.firecracker);
        if (Integer.parseInt(version.group(2)) < OLDEST_MINOR) {
            throw new IOException("%s is version %s, and 1.%d is the oldest that will do"
                    .formatted(firecracker, version.group(1), OLDEST_MINOR));
        }
        if (!version(real.jailer).group(1).equals(version.group(1))) {
            throw new IOException(jailer + " is not of the same release as " + firecracker);
        }
        return real;
    }

    private static Path trusted(Path program) throws IOException {
        if (!Files.isRegularFile(program)) {
            throw new IOException(program + " is missing");
        }
        Path real = program.toRealPath();
        for (Path part = real; part != null; part = part.getParent()) {
            int mode = (Integer) Files.getAttribute(part, "unix:mode");
            // In a sticky directory, others cannot replace what is root's.
            boolean sticky = Files.isDirectory(part) && (mode & 01000) != 0;
            if (!Files.getAttribute(part, "unix:uid").equals(0) || ((mode & WRITABLE_BY_OTHERS) != 0 && !sticky)) {
                throw new IOException("root would run %s, but others can write to %s".formatted(program, part));
            }
        }
        return real;
    }

    private static MatchResult version(Path program) throws IOException {
        return VERSION.matcher(Program.of(program, "--version").run())
                .results()
                .findFirst()
                .orElseThrow(() -> new IOException(program + " does not say that it is of version 1"));
    }
}
