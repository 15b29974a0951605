package dev.glovebox.store;

import java.util.List;
import java.util.Optional;

/** The sealed values that belong to a project or to the server. */
public final class SealedTable {
    private final Database database;

    SealedTable(Database database) {
        this.database = database;
    }

    public Optional<String> projectNetwork(Project project) {
        return database.query(handle -> handle.select(
                        "SELECT settings FROM project_networks WHERE team = ? AND project = ?",
                        project.team(),
                        project.name())
                .mapTo(String.class)
                .findOne());
    }

    public void setProjectNetwork(Project project, String sealed) {
        database.execute(Lock.NETWORKS, """
                INSERT INTO project_networks (team, project, settings, revision)
                VALUES (?, ?, ?, (SELECT coalesce(max(revision), 0) + 1 FROM project_networks))
                ON CONFLICT (team, project) DO UPDATE SET settings = excluded.settings, revision = excluded.revision""", project.team(), project.name(), sealed);
    }

    public List<Project> projects() {
        return database.query(
                handle -> handle.select("SELECT team, project FROM project_networks ORDER BY team, project")
                        .map((row, _) -> Columns.project(row))
                        .list());
    }

    /** Grows with every change to any project's network. */
    public long projectsRevision() {
        return database.query(handle -> handle.select("SELECT coalesce(max(revision), 0) FROM project_networks")
                .mapTo(Long.class)
                .one());
    }

    public Optional<String> serverKey(String name) {
        return database.query(handle -> handle.select("SELECT sealed FROM server_keys WHERE name = ?", name)
                .mapTo(String.class)
                .findOne());
    }

    /** Returns the one that is stored now: this, unless there was one. */
    public String setServerKeyIfAbsent(String name, String sealed) {
        database.execute("INSERT INTO server_keys (name, sealed) VALUES (?, ?) ON CONFLICT DO NOTHING", name, sealed);
        return serverKey(name).orElseThrow();
    }

    public void setServerKey(String name, String sealed) {
        database.execute(
                "INSERT INTO server_keys (name, sealed) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET sealed = excluded.sealed",
                name,
                sealed);
    }
}
