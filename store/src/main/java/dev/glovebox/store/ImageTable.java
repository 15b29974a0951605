package dev.glovebox.store;

import java.time.Instant;
import java.util.List;
import java.util.Optional;

public final class ImageTable {
    private final Database database;

    ImageTable(Database database) {
        this.database = database;
    }

    public void put(CustomImage image) {

        database.execute(
                """
INSERT INTO images (team, project, reference, digest, disk_id, base, imported, checked_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?)
ON CONFLICT (team, project, reference) DO UPDATE SET digest = excluded.digest, disk_id = excluded.disk_id, base = excluded.base,
imported = excluded.imported, checked_at = excluded.checked_at""",
                image.project().team(),
                image.project().name(),
                image.reference(),
                image.digest(),
                image.diskId(),
                Columns.json(image.base()),
                image.imported(),
                image.checkedAt().toEpochMilli());
    }

    public Optional<CustomImage> find(Project project, String reference) {
        return select("team = ? AND project = ? AND reference = ?", project.team(), project.name(), reference).stream()
                .findFirst();
    }

    public List<CustomImage> of(Project project) {
        return select("team = ? AND project = ? ORDER BY reference", project.team(), project.name());
    }

    public List<CustomImage> pulledBefore(Instant time) {
        return select("NOT imported AND checked_at < ?", time.toEpochMilli());
    }

    public void delete(CustomImage image) {
        database.execute(
                "DELETE FROM images WHERE team = ? AND project = ? AND reference = ?",
                image.project().team(),
                image.project().name(),
                image.reference());
    }

    private List<CustomImage> select(String condition, Object... values) {
        return database.query(handle -> handle.select("SELECT * FROM images WHERE " + condition, values)
                .map((row, _) -> new CustomImage(
                        Columns.project(row),
                        row.getString("reference"),
                        row.getString("digest"),
                        row.getString("disk_id"),
                        Columns.fromJson(row, "base", Base.class),
                        row.getBoolean("imported"),
                        Columns.instant(row, "checked_at")))
                .list());
    }
}
