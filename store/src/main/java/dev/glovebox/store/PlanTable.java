package dev.glovebox.store;

public final class PlanTable {
    private final Database database;

    PlanTable(Database database) {
        this.database = database;
    }

    public Plan of(Project project) {
        return database
                .select(
                        (row, _) -> Columns.fromJson(row, "plan", Plan.class),
                        "SELECT plan FROM plans WHERE team = ? AND project = ?",
                        project.team(),
                        project.principal().name())
                .stream()
                .findFirst()
                .orElse(Plan.NONE);
    }

    public void set(Project project, Plan plan) {
        database.execute(
                "INSERT INTO plans (team, project, plan) VALUES (?, ?, ?) ON CONFLICT (team, project) DO UPDATE SET plan = excluded.plan",
                project.team(),
                project.name(),
                Columns.json(plan));
    }
}
