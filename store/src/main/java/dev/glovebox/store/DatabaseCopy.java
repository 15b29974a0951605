package dev.glovebox.store;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.jdbi.v3.core.Jdbi;

/** A copy of the database as of one instant, made while a server uses it. */
public final class DatabaseCopy {
    private static final String CONTENTS = """
            SELECT 'disk ' || id FROM sandboxes WHERE has_files
            UNION SELECT 'disk snap' || substr(session_id, 4) FROM sandboxes WHERE has_files
            UNION SELECT 'need ' || id FROM snapshots WHERE NOT deleted
            UNION SELECT 'need ' || id FROM drives WHERE written
            UNION SELECT 'need ' || disk_id FROM images
            UNION SELECT 'image ' || image_id FROM sandboxes WHERE has_files
            UNION SELECT 'image ' || json_extract(base, '$.imageId') FROM snapshots WHERE NOT deleted
            UNION SELECT 'image ' || json_extract(base, '$.imageId') FROM images""";

    private DatabaseCopy() {}

    /** Returns the disks and the builds of images that the copy refers to, each after its kind: see the backup. */
    public static List<String> write(Database database, Path file) throws IOException {
        Files.deleteIfExists(file);
        database.change(handle -> handle.execute("VACUUM INTO ?", file.toString()));
        return Jdbi.create("jdbc:sqlite:" + file)
                .withHandle(
                        handle -> handle.select(CONTENTS).mapTo(String.class).list());
    }
}
