-- A sandbox has a row here if its settings have no "environment". EnvironmentMigration moves those that had variables.
CREATE TABLE environments (
    sandbox_id TEXT PRIMARY KEY REFERENCES sandboxes ON DELETE CASCADE,
    sealed TEXT NOT NULL
);
