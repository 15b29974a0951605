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

    static void copy(List<Transfer> transfers, RemoteSandbox sandbox) throws IOException, InterruptedException {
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
                archive -> {
                    sandbox.unpack(archive);
                    return true;
                });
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
}
