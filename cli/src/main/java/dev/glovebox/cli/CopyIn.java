package dev.glovebox.cli;

import dev.glovebox.client.RemoteSandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Copies local files and directories into a sandbox, as one streamed archive. */
final class CopyIn {

    private CopyIn() {}

    /** So that a wrong path is reported before any sandbox is started. */
    static void check(Transfer transfer) throws IOException {
        Path source = Path.of(transfer.source()).toRealPath();
        if (!Files.isDirectory(source) && !Files.isRegularFile(source)) {
            throw new IOException(source + " is not a file or directory");
        }
    }

    static void copy(List<Transfer> transfers, RemoteSandbox sandbox, CopyProgress progress)
            throws IOException, InterruptedException {
        List<String> targets = new ArrayList<>();
        for (Transfer transfer : transfers) {
            targets.add(target(transfer, sandbox));
        }
        Tarball.send(
                tar -> {
                    for (int i = 0; i < transfers.size(); i++) {
                        tar.add(Path.of(transfers.get(i).source()).toRealPath(), targets.get(i), _ -> true);
                    }
                },
                false,
                progress,
                archive -> {
                    sandbox.unpack(archive);
                    return true;
                });
    }

    static boolean isDirectory(RemoteSandbox sandbox, String path) throws IOException, InterruptedException {
        return !path.isEmpty() && sandbox.run("/usr/bin/test", "-d", path).exitCode() == 0;
    }

    private static String target(Transfer transfer, RemoteSandbox sandbox) throws IOException, InterruptedException {
        boolean intoDirectory = Files.isRegularFile(Path.of(transfer.source()))
                && !transfer.destination().endsWith("/")
                && isDirectory(sandbox, transfer.destination());
        String target = (intoDirectory ? transfer.intoDirectory() : transfer).target();
        return target.startsWith("/") ? target : sandbox.directory() + "/" + target;
    }
}
