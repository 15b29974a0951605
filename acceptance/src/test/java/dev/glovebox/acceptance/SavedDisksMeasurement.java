package dev.glovebox.acceptance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.machine.Image;
import dev.glovebox.machine.ImageName;
import dev.glovebox.machine.MachineException;
import dev.glovebox.sandboxes.disks.DiskStore;
import dev.glovebox.store.BlobStore;
import dev.glovebox.store.Database;
import dev.glovebox.store.PostgresAddress;
import dev.glovebox.store.PostgresServer;
import dev.glovebox.store.Project;
import dev.glovebox.store.S3Address;
import dev.glovebox.store.S3BlobStore;
import dev.glovebox.store.S3Server;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Prints the figures of docs/saved-disks.md. It runs only when it is named: scripts/test --only SavedDisksMeasurement. */
class SavedDisksMeasurement {
    private static final Project PROJECT = new Project("acme", "web");
    private static final String SUM = "cat /root/* 2>/dev/null | sha256sum";

    private interface Step {
        void run() throws IOException, MachineException;
    }

    private BareNode first;
    private BareNode second;
    private BlobStore blobs;
    private DiskStore here;
    private DiskStore there;
    private Image image;

    @Test
    void disksAndAnImageCrossS3Unchanged(@TempDir Path folder) throws IOException, MachineException {
        Path cache = BareNode.cacheWith(folder.resolve("cache"), "runsc");
        try (S3Server s3 = new S3Server();
                PostgresServer postgres = new PostgresServer();
                BareNode saving = new BareNode("first", folder.resolve("first"), BareNode.SHARED_CACHE, 0);
                BareNode fetching = new BareNode("second", folder.resolve("second"), cache, 0);
                Database database = Database.open(PostgresAddress.parse(postgres.newDatabase(), Map.of()));
                BlobStore bucket = S3BlobStore.open(S3Address.parse(s3.newPlace(), s3.variables(), ""))) {
            first = saving;
            second = fetching;
            blobs = bucket;
            // SeaweedFS holds its first write up.
            blobs.put("first", new ByteArrayInputStream(new byte[1 << 20]), 1 << 20);
            here = first.disks(database, blobs, InstantSource.system());
            there = second.disks(database, blobs, InstantSource.system());
            image = first.machine().prepareImage(ImageName.UNIVERSAL);

            measure("base image", () -> here.saveImage(image.id()), () -> there.fetchImage(image.id()));
            assertThat(second.describeBuild(image.id())).isEqualTo(first.describeBuild(image.id()));
            for (int round = 0; round < 3; round++) {
                measureDisk("empty", null, "true", "snap_empty" + round);
                measureDisk("200 MB", "snap_empty" + round, "head -c 200MB /dev/urandom > /root/a", "snap_big" + round);
                measureDisk("then a line", "snap_big" + round, "date > /root/b", "snap_line" + round);
                here.forget("snap_big" + round);
                here.forget("snap_line" + round);
                here.sweep();
            }
        } finally {
            new Shell().run("rm", "-rf", cache).succeeded();
        }
    }

    private void measureDisk(String label, String from, String script, String id) throws IOException, MachineException {
        String sum = first.run(image, from, script + "; " + SUM, id);
        measure(label, () -> here.save(PROJECT, id), () -> there.fetch(id).close());
        assertThat(second.run(image, id, SUM, "tmp_after")).isEqualTo(sum);
    }

    private void measure(String label, Step save, Step fetch) throws IOException, MachineException {
        LongSummaryStatistics before = objects();
        long saving = millis(save);
        LongSummaryStatistics after = objects();
        System.out.printf(
                "%-12s save %,6d ms, fetch %,6d ms, %,4d new objects of %,d bytes%n",
                label, saving, millis(fetch), after.getCount() - before.getCount(), after.getSum() - before.getSum());
    }

    private LongSummaryStatistics objects() throws IOException {
        try (Stream<BlobStore.Entry> entries = blobs.list("")) {
            return entries.mapToLong(BlobStore.Entry::bytes).summaryStatistics();
        }
    }

    private static long millis(Step step) throws IOException, MachineException {
        long start = System.nanoTime();
        step.run();
        return (System.nanoTime() - start) / 1_000_000;
    }
}
