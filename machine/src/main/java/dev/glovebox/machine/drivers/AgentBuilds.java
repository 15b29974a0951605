package dev.glovebox.machine.drivers;

import dev.glovebox.machine.GuestSpec;
import dev.glovebox.machine.linux.Host;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import org.jspecify.annotations.Nullable;

/**
 * The builds of the agent that a data directory's gVisor guests have run, by digest. The agent's file is mapped into a
 * guest's memory and is not saved with it, so saved memory can be restored only beside the same build.
 *
 * <p>Guests can read a build's directory, so it holds nothing but the agent and mount points.
 */
final class AgentBuilds {
    private static final String AGENT = "agent";

    private final Path root;
    private final String current;

    AgentBuilds(Path agent, Path workDirectory) throws IOException {
        this.root = Files.createDirectories(workDirectory.resolve("agents"));
        this.current = digest(agent);
        // Where release 0.1.0 has its only build. Guests that have the directory mounted keep it under its new name.
        Path earlier = workDirectory.resolve("gvisor");
        if (Files.exists(earlier.resolve(AGENT)) && !has(digest(earlier.resolve(AGENT)))) {
            Files.move(earlier, directory(digest(earlier.resolve(AGENT))), StandardCopyOption.ATOMIC_MOVE);
        }
        for (int i = 0; i < GuestSpec.MAX_ATTACHMENTS; i++) {
            Files.createDirectories(directory(current).resolve("drives/" + i));
        }
        if (!has(current)) {
            Path draft = Files.copy(agent, root.resolve("draft"), StandardCopyOption.REPLACE_EXISTING);
            Files.setPosixFilePermissions(draft, PosixFilePermissions.fromString("rwxr-xr-x"));
            Host.force(draft);
            Files.move(draft, directory(current).resolve(AGENT), StandardCopyOption.ATOMIC_MOVE);
        }
    }

    /** Returns the wanted digest if that build is here, and otherwise this release's. */
    String choose(@Nullable String wanted) {
        return wanted != null && has(wanted) ? wanted : current;
    }

    Path directory(String digest) {
        return root.resolve(digest);
    }

    private boolean has(String digest) {
        return Files.exists(directory(digest).resolve(AGENT));
    }

    private static String digest(Path agent) throws IOException {
        return Fit.digest(Files.readAllBytes(agent));
    }
}
