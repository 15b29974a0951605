package dev.glovebox.bench;

import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** The peer: runsc alone, on the same image, with no network, cgroup or writable disk to set up. */
final class BareRunsc {
    private final String runsc;
    private final Path bundle;

    BareRunsc(String runsc, String rootfs, Path bundle) throws IOException {
        this.runsc = runsc;
        this.bundle = Files.createDirectories(bundle);
        new JsonMapper()
                .writeValue(
                        bundle.resolve("config.json").toFile(),
                        Map.of(
                                "ociVersion", "1.0.2",
                                "root", Map.of("path", rootfs, "readonly", true),
                                "process",
                                        Map.of(
                                                "args",
                                                List.of("true"),
                                                "env",
                                                List.of("PATH=/usr/bin"),
                                                "cwd",
                                                "/",
                                                "user",
                                                Map.of("uid", 0, "gid", 0))));
    }

    void runTrue() throws IOException, InterruptedException {
        Path log = bundle.resolve("log");
        Process process = new ProcessBuilder(
                        runsc,
                        "--root=" + bundle.resolve("state"),
                        "--network=none",
                        "--overlay2=none",
                        "--ignore-cgroups",
                        "run",
                        "--bundle=" + bundle,
                        "peer")
                .redirectErrorStream(true)
                .redirectOutput(log.toFile())
                .start();
        if (process.waitFor() != 0) {
            throw new IOException("runsc failed: " + Files.readString(log));
        }
    }
}
