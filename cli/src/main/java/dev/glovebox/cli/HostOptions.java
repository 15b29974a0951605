package dev.glovebox.cli;

import dev.glovebox.machine.Isolation;
import dev.glovebox.machine.drivers.Drivers;
import dev.glovebox.machine.helper.DataDirectory;
import dev.glovebox.machine.images.Cache;
import dev.glovebox.machine.images.Images;
import dev.glovebox.machine.images.Sources;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The settings of every command that builds images or picks a boundary. */
final class HostOptions {
    private static final String AUTO = "auto";

    /** The root-only parts that the settings lead to. */
    record Parts(Cache cache, Images images, Drivers drivers) {}

    @Mixin
    final ConfigOption config = new ConfigOption();

    @Option(
            names = "--isolation",
            paramLabel = "KIND",
            description =
                    "auto (the strongest that works here), firecracker, qemu, gvisor or qemu-emulated. Default: auto.")
    String isolation = AUTO;

    @Option(
            names = "--cache-dir",
            paramLabel = "DIR",
            description = "Where images are built, for all data directories. Default: /var/cache/glovebox.")
    Path cache = Path.of("/var/cache/glovebox");

    @Option(
            names = "--cgroup",
            paramLabel = "PATH",
            description = "A cgroup with no process of its own, to put sandboxes beneath. Default: the server's.")
    @Nullable
    String cgroup;

    @Option(
            names = "--debian-mirror",
            paramLabel = "URL",
            description = "A mirror of Debian's archive to build images from.")
    String debianMirror = "";

    @Option(
            names = "--debian-security-mirror",
            paramLabel = "URL",
            description =
                    "A mirror of Debian's security updates. Default: that of --debian-mirror, with -security added.")
    String securityMirror = "";

    @Option(names = "--node-mirror", paramLabel = "URL", description = "A mirror of Node's releases.")
    String nodeMirror = "";

    @Option(names = "--python-mirror", paramLabel = "URL", description = "A mirror of Python's source releases.")
    String pythonMirror = "";

    @Mixin
    final FirecrackerOptions firecracker = new FirecrackerOptions();

    /** Null for auto. */
    @Nullable
    Isolation requestedIsolation() {
        return isolation.equalsIgnoreCase(AUTO)
                ? null
                : Arrays.stream(Isolation.values())
                        .filter(kind -> kind.label().equalsIgnoreCase(isolation))
                        .findFirst()
                        .orElseThrow(() -> new IllegalArgumentException(
                                "--isolation must be auto, firecracker, qemu, gvisor or qemu-emulated, not '"
                                        + isolation + "'"));
    }

    /** For a command that runs on the cache's own builds. */
    Parts open() throws IOException {
        return open(null);
    }

    /** @param data gets each build that is used */
    Parts open(@Nullable DataDirectory data) throws IOException {
        Installation.requireRoot();
        Cache shared = new Cache(cache, Glovebox::say);
        Images images = new Images(
                data == null ? shared : data.builds(),
                shared,
                new Sources(debianMirror, securityMirror, nodeMirror, pythonMirror, Installation.micromamba()));
        return new Parts(
                shared,
                images,
                new Drivers(shared, images, Installation.agent(), firecracker.settings(), Glovebox::say));
    }
}
