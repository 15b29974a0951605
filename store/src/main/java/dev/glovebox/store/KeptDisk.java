package dev.glovebox.store;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A disk that a snapshot, a drive or a custom image has.
 *
 * @param base null for a drive's
 */
public record KeptDisk(String id, Project project, @Nullable Base base) {
    /** The next ones in the order of their ids. */
    public static List<KeptDisk> after(Database database, String id, int limit) {
        return database.select(
                (row, _) -> new KeptDisk(
                        row.getString("id"),
                        Columns.project(row),
                        row.getString("base") == null ? null : Columns.fromJson(row, "base", Base.class)),
                """
            SELECT * FROM (
                SELECT id, team, project, base FROM snapshots WHERE NOT deleted
                UNION ALL SELECT disk_id, team, project, base FROM images
                UNION ALL SELECT id, team, project, NULL FROM drives WHERE written) AS kept
            WHERE id > ? ORDER BY id LIMIT ?""",
                id,
                limit);
    }
}
