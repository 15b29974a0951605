package dev.glovebox.store;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** A data directory's note that part of its data is elsewhere now, so that it is not served without that part. */
enum Move {
    DATABASE("database.moved", "records are on PostgreSQL", "--database"),
    BLOBS("blobs.moved", "blobs are on S3", "--blob-store");

    private static final String BEGUN = "begun\n";
    private static final String DONE = "done\n";

    private final String file;
    private final String fact;
    private final String flag;

    Move(String file, String fact, String flag) {
        this.file = file;
        this.fact = fact;
        this.flag = flag;
    }

    boolean isBegun(Path directory) {
        return Files.exists(directory.resolve(file));
    }

    boolean isDone(Path directory) throws IOException {
        return isBegun(directory) && !Files.readString(directory.resolve(file)).equals(BEGUN);
    }

    void begin(Path directory) throws IOException {
        Notes.write(directory.resolve(file), BEGUN);
    }

    /** Only when it is certain that nothing has arrived. */
    void abandon(Path directory) throws IOException {
        Files.deleteIfExists(directory.resolve(file));
    }

    void finish(Path directory) throws IOException {
        if (!isDone(directory)) {
            Notes.write(directory.resolve(file), DONE);
        }
    }

    void refuseIfBegun(Path directory) throws IOException {
        if (isBegun(directory)) {
            throw new IOException(
                    isDone(directory)
                            ? "this data directory's %s; give %s".formatted(fact, flag)
                            : "'glovebox migrate' was interrupted on this data directory; run it again");
        }
    }
}
