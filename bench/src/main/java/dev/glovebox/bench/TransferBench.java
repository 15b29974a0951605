package dev.glovebox.bench;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;

/** Bytes in and out of a sandbox, and many small files within it. */
final class TransferBench {
    private static final int MEBIBYTES = 256;
    private static final long BYTES = (long) MEBIBYTES << 20;
    private static final int ROUNDS = 5;
    private static final int PACKAGES = 1000;
    private static final int FILES_EACH = 20;
    private static final String PIPE = "a pipe through runsc exec";

    private TransferBench() {}

    static List<Row> run(Lab lab) throws Exception {
        Path files = lab.newDirectory();
        writeModules(files.resolve("node_modules"));
        Lab.run("sh", "-ec", """
                cd "$0"
                base64 /dev/urandom | head -c "$1" > text
                tar -cf text.tar text; tar -cf modules.tar node_modules; tar -cf wrapped.tar modules.tar; sync -f .""", files, BYTES);
        try (Server server = lab.serve("--pool", 0);
                BareRunsc peer = lab.peer()) {
            Api.Box box = server.api().create();
            String id = peer.start(true);
            box.unpack(files.resolve("wrapped.tar"));
            Files.copy(files.resolve("modules.tar"), peer.work().resolve("modules.tar"));

            Row in = new Row("256 MiB file in", PIPE, "MiB/s", 0.7);
            in.inTurns(
                    1,
                    ROUNDS,
                    () -> {
                        quiet(box, peer, id, "text");
                        in.ours.rate(MEBIBYTES, () -> box.unpack(files.resolve("text.tar")));
                    },
                    () -> {
                        quiet(box, peer, id, "text");
                        in.theirs.rate(
                                MEBIBYTES,
                                () -> pipeIn(peer.pipe(id, "sh", "-c", "cat > text"), files.resolve("text")));
                    });
            box.unpack(files.resolve("text.tar"));
            quiet(box, peer, id, "nothing");
            Row out = new Row("256 MiB file out", PIPE, "MiB/s", 0.7);
            out.inTurns(
                    1,
                    ROUNDS,
                    () -> out.ours.rate(MEBIBYTES, () -> requireAll(box.download("text"))),
                    () -> out.theirs.rate(MEBIBYTES, () -> pipeOut(peer.pipe(id, "cat", "text"))));
            Row output = new Row("256 MiB of command output", PIPE, "MiB/s", 0.7);
            output.inTurns(
                    1,
                    ROUNDS,
                    () -> output.ours.rate(MEBIBYTES, () -> requireAll(box.drain("cat", "text"))),
                    () -> output.theirs.rate(MEBIBYTES, () -> pipeOut(peer.pipe(id, "cat", "text"))));

            Row unpack =
                    new Row("unpacking a 20,000-file node_modules", "bare runsc writing to the host", Row.MILLIS, 1.1);
            String[] tar = {
                "sh", "-c", "tar --no-same-owner --no-same-permissions -C \"$(mktemp -dp .)\" -xf modules.tar"
            };
            unpack.inTurns(
                    0,
                    ROUNDS,
                    () -> {
                        quiet(box, peer, id, "nothing");
                        unpack.ours.time(() -> box.run(tar));
                    },
                    () -> {
                        quiet(box, peer, id, "nothing");
                        unpack.theirs.time(() -> peer.exec(id, tar));
                    });
            box.delete();
            return List.of(in, out, output, unpack);
        }
    }

    static long copy(InputStream in, OutputStream out) throws IOException {
        byte[] buffer = new byte[1 << 18];
        long total = 0;
        for (int count; (count = in.read(buffer)) >= 0; total += count) {
            out.write(buffer, 0, count);
        }
        return total;
    }

    /** So that neither pays for writing out what came before. */
    private static void quiet(Api.Box box, BareRunsc peer, String id, String unwanted)
            throws IOException, InterruptedException {
        box.run("rm", "-f", unwanted);
        peer.exec(id, "rm", "-f", unwanted);
        Lab.run("sync");
    }

    private static void pipeIn(Process process, Path file) throws IOException, InterruptedException {
        try (InputStream in = Files.newInputStream(file);
                OutputStream out = process.getOutputStream()) {
            copy(in, out);
        }
        Lab.await(process);
    }

    private static void pipeOut(Process process) throws IOException, InterruptedException {
        requireAll(copy(process.getInputStream(), OutputStream.nullOutputStream()));
        Lab.await(process);
    }

    private static void requireAll(long bytes) throws IOException {
        if (bytes < BYTES) {
            throw new IOException("only " + bytes + " bytes came");
        }
    }

    /** Most files are small, and they average 4 KiB. */
    private static void writeModules(Path root) throws IOException {
        Random random = new Random(1);
        for (int i = 0; i < PACKAGES * FILES_EACH; i++) {
            Path folder = Files.createDirectories(
                    root.resolve("package-" + i / FILES_EACH).resolve(i % 2 == 0 ? "lib" : "dist/esm"));
            Files.writeString(folder.resolve(i + ".js"), "x".repeat((int) (random.nextExponential() * 4096)));
        }
    }
}
