package dev.glovebox.store;

/** The owner of everything, and the wall between tenants. */
public record Project(String team, String name) {
    /** No token can name a project with a slash. */
    private static final String ANNEX = "/workers";

    /** Holds the sandboxes and snapshots of this project's workers, out of its tokens' reach but under its settings. */
    public Project annex() {
        return new Project(team, name + ANNEX);
    }

    /** The project that this is the annex of, or else itself. */
    public Project principal() {
        return name.endsWith(ANNEX) ? new Project(team, name.substring(0, name.length() - ANNEX.length())) : this;
    }
}
