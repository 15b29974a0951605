package dev.glovebox.sandboxes.disks;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.store.BlobStore;
import dev.glovebox.store.BucketTable;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.NoSuchFileException;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Collections;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Notices a database that was restored from a backup, and would take all newer objects for garbage.
 *
 * <p>Nodes keep writing a time that only grows, first to the database and then to the bucket, and they read it in the
 * other order. So the bucket's is later only if the database has gone back. Nobody writes either then, which keeps the
 * bucket ahead until the operator accepts the restore or brings the newer database back.
 */
final class RestoreGuard {
    private static final Logger LOG = LoggerFactory.getLogger(RestoreGuard.class);
    private static final String KEY = "database-time";
    private static final int MAX_BYTES = 18;

    private final BucketTable table;
    private final BlobStore blobs;
    private final InstantSource clock;

    RestoreGuard(BucketTable table, BlobStore blobs, InstantSource clock) {
        this.table = table;
        this.blobs = blobs;
        this.clock = clock;
    }

    /** Returns whether the database knows all that is in the bucket. */
    boolean check() throws IOException {
        BucketTable.Times times = table.observe(read());
        if (times.isBucketAhead()) {
            LOG.warn(
                    "the database seems restored from a backup: it last wrote to the bucket at {}, but the bucket was in use until {}. Nothing is deleted until you bring a newer database back, or give up the newer files with POST /v1/nodes/accept-restore",
                    times.database(),
                    times.bucket());
            return false;
        }
        Instant next = Collections.max(List.of(clock.instant(), times.database().plusMillis(1)));
        if (table.advance(times, next)) {
            blobs.put(
                    KEY,
                    new ByteArrayInputStream(Long.toString(next.toEpochMilli()).getBytes(UTF_8)),
                    MAX_BYTES);
        }
        return true;
    }

    private Instant read() throws IOException {
        try (InputStream time = blobs.open(KEY)) {
            return Instant.ofEpochMilli(Long.parseLong(new String(time.readNBytes(MAX_BYTES), UTF_8)));
        } catch (NoSuchFileException _) {
            return Instant.EPOCH;
        } catch (NumberFormatException e) {
            throw new IOException("the object " + KEY + " is damaged; delete it if the database is up to date", e);
        }
    }
}
