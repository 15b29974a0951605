package dev.glovebox.acceptance;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jdbi.v3.core.Jdbi;

/**
 * Another program that takes every free block of a test's own small filesystem, all in one system call, and goes on
 * taking whatever is freed until this is closed.
 */
final class FullDisk implements AutoCloseable {
    private final Path filler;
    private final Process filling;

    /** @param mountPoint of the filesystem, which must be a small one that the test made */
    FullDisk(Path mountPoint) throws IOException {
        assertThat(mountPoint.toFile().getTotalSpace()).isBetween(1L, 8L << 30);
        this.filler = Files.createDirectory(mountPoint.resolve("filler"));
        Files.createFile(filler.resolve("large"));
        Files.createFile(filler.resolve("rest"));
        this.filling = new Shell().in(filler).builder("bash", "-c", """
                        for i in $(seq 2000); do
                          fallocate -l 8G large; dd if=/dev/zero bs=4K count=4K >> rest
                          read -t 0.05; (($? > 128)) || exit
                        done 2> /dev/null""").start();
        Eventually.holds(() -> assertThat(mountPoint.toFile().getUsableSpace()).isLessThan(16 << 10));
    }

    /** SQLite reuses its log, and so would need no room for a while. */
    static void emptyTheLogOf(TestServer server) {
        Jdbi.create("jdbc:sqlite:" + server.data().resolve("server/glovebox.db"))
                .useHandle(handle -> handle.select("PRAGMA wal_checkpoint(TRUNCATE)")
                        .mapToMap()
                        .one());
    }

    @Override
    public void close() throws IOException {
        filling.getOutputStream().close();
        filling.onExit().join();
        new Shell().run("rm", "-r", filler).succeeded();
    }
}
