package dev.glovebox.store;

/** How many of a project's requests the nodes have been allowed this minute. */
public final class RequestCountTable {
    private final Database database;

    RequestCountTable(Database database) {
        this.database = database;
    }

    /** Returns how many of the wanted ones the limit leaves. A node whose clock is behind draws on the later minute. */
    public long take(Project project, long minute, long wanted, long limit) {
        long total = database.select(
                        (row, _) -> row.getLong(1),
                        """
            INSERT INTO request_counts AS had (team, project, minute, requests) VALUES (?, ?, ?, ?)
            ON CONFLICT (team, project) DO UPDATE SET minute = %s(had.minute, excluded.minute),
                requests = excluded.requests + CASE WHEN excluded.minute > had.minute THEN 0 ELSE had.requests END
            RETURNING requests""".formatted(database.dialect().greatest()),
                        project.team(),
                        project.name(),
                        minute,
                        wanted)
                .getFirst();
        return Math.clamp(limit - (total - wanted), 0, wanted);
    }
}
