package dev.glovebox.store;

import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Says what each project keeps on disk, across the tables of snapshots, drives, images and sessions. Workers' count too. */
public final class HoldingsTable {
    private static final String OWNED = "team = ? AND project IN (?, ?)";
    private static final String STORED = "SELECT id FROM snapshots WHERE NOT deleted AND " + OWNED
            + " UNION ALL SELECT id FROM drives WHERE written AND " + OWNED;

    private final Database database;

    HoldingsTable(Database database) {
        this.database = database;
    }

    /** Those that have a snapshot or a drive. */
    public List<Project> projects() {
        return database
                .select(
                        (row, _) -> Columns.project(row).principal(),
                        "SELECT team, project FROM snapshots WHERE NOT deleted UNION SELECT team, project FROM drives")
                .stream()
                .distinct()
                .toList();
    }

    /** The ids of its snapshots and drives. */
    public List<String> storedDisks(Project project) {
        return database.texts(STORED + " ORDER BY 1", owners(project, 2));
    }

    public List<String> imageDisks(Project project) {
        return database.texts("SELECT disk_id FROM images WHERE " + OWNED, owners(project, 1));
    }

    public List<String> sandboxes(Project project) {
        return database.texts("SELECT id FROM sandboxes WHERE " + OWNED, owners(project, 1));
    }

    /** The ids of the node's sessions that have not ended. */
    public Map<Project, List<String>> sessions(String node) {
        return database
                .select(
                        (row, _) -> Map.entry(Columns.project(row).principal(), row.getString(3)),
                        "SELECT team, project, id FROM sessions WHERE node = ? AND stopped_at IS NULL",
                        node)
                .stream()
                .collect(Collectors.groupingBy(
                        Map.Entry::getKey, Collectors.mapping(Map.Entry::getValue, Collectors.toList())));
    }

    /** For a fleet: of the chunks that its snapshots and drives list, the part that is not a repeat. */
    public double distinctChunkRatio(Project project) {
        return database.select(
                        (row, _) -> row.getLong(1) == 0 ? 1 : row.getDouble(2) / row.getLong(1),
                        "SELECT count(*), count(DISTINCT c.name) FROM (" + STORED
                                + ") h JOIN saved_disks d ON d.id = h.id JOIN disk_chunks c ON c.version = d.version",
                        owners(project, 2))
                .getFirst();
    }

    /** The builds that any sandbox, snapshot or custom image lies over. */
    public List<String> builds() {
        return Stream.concat(
                        database.texts("SELECT DISTINCT image_id FROM sandboxes").stream(),
                        database
                                .select(
                                        (row, _) -> Columns.fromJson(row, "base", Base.class)
                                                .imageId(),
                                        "SELECT base FROM snapshots WHERE NOT deleted UNION SELECT base FROM images")
                                .stream())
                .distinct()
                .toList();
    }

    private static Object[] owners(Project project, int times) {
        return Stream.generate(() ->
                        List.of(project.team(), project.name(), project.annex().name()))
                .limit(times)
                .flatMap(List::stream)
                .toArray();
    }
}
