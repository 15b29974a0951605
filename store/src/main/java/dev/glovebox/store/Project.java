package dev.glovebox.store;

/** The owner of everything, and the wall between tenants. */
public record Project(String team, String name) {
    /** No token can name a project with a slash. */
    private static final String ANNEX = "/workers";

    /** Whether a team or a project can be so named. */
    public static boolean isName(String text) {
        return text.matches("[A-Za-z0-9][A-Za-z0-9._-]{0,99}");
    }

    /** Holds the sandboxes and snapshots of this project's workers, out of its tokens' reach but under its settings. */
    public Project annex() {
        return new Project(team, name + ANNEX);
    }

    public boolean isAnnex() {
        return name.endsWith(ANNEX);
    }

    /** The project that this is the annex of, or else itself. */
    public Project principal() {
        return isAnnex() ? new Project(team, name.substring(0, name.length() - ANNEX.length())) : this;
    }
}
