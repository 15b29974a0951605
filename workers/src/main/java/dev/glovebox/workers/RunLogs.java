package dev.glovebox.workers;

import dev.glovebox.sandboxes.fleet.Fleet;
import dev.glovebox.sandboxes.fleet.Folders;
import dev.glovebox.store.BlobStore;
import dev.glovebox.store.BucketTable;
import dev.glovebox.store.Database;
import dev.glovebox.store.Run;
import dev.glovebox.store.RunTable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** Where runs' logs are: on the server that ran them, and in a fleet in the blob store soon after they end. */
public final class RunLogs {
    private static final String SUFFIX = ".v1";
    private static final String BLOBS = "logs/";

    private final Path folder;
    private final Fleet fleet;
    private final RunTable runs;
    private final BucketTable bucket;
    private final BlobStore blobs;

    public RunLogs(Path directory, Fleet fleet, Database database, BlobStore blobs) throws IOException {
        this.folder = Files.createDirectories(directory.resolve("runs"));
        this.fleet = fleet;
        this.runs = database.runs();
        this.bucket = database.bucket();
        this.blobs = blobs;
    }

    /** Moves those that are still here, though their runs have ended, to the blob store. */
    public void handOverRest() throws IOException {
        for (Path file : fleet.isAlone() ? List.<Path>of() : Folders.list(folder)) {
            String id = file.getFileName().toString().replace(SUFFIX, "");
            Optional<Run> run = runs.find(id);
            if (run.isEmpty()) {
                Files.deleteIfExists(file);
            } else if (run.get().ending() != null) {
                handOver(id);
            }
        }
    }

    Path file(String runId) {
        return folder.resolve(runId + SUFFIX);
    }

    InputStream open(String runId) throws IOException {
        try {
            return Files.newInputStream(file(runId));
        } catch (NoSuchFileException _) {
            return fleet.isAlone() ? InputStream.nullInputStream() : openShared(runId);
        }
    }

    void delete(List<String> runIds, Instant now) throws IOException {
        for (String runId : runIds) {
            Files.deleteIfExists(file(runId));
        }
        if (!fleet.isAlone()) {
            bucket.discard(runIds.stream().map(runId -> BLOBS + runId).toList(), now);
        }
    }

    private InputStream openShared(String runId) throws IOException {
        try {
            return blobs.open(BLOBS + runId);
        } catch (NoSuchFileException _) {
            runs.nodeOf(runId).ifPresent(fleet::preferNode);
            return InputStream.nullInputStream();
        }
    }

    private synchronized void handOver(String runId) throws IOException {
        if (Files.exists(file(runId))) {
            try (InputStream log = Files.newInputStream(file(runId))) {
                blobs.put(BLOBS + runId, log, Long.MAX_VALUE);
            }
            Files.delete(file(runId));
        }
    }
}
