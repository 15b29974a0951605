-- A sealed value is encrypted under the master key, which is not in the database.

-- The session's certificate authority, sealed. It is erased when the session ends.
ALTER TABLE sessions ADD COLUMN authority TEXT;

CREATE TABLE project_networks (
    team TEXT NOT NULL,
    project TEXT NOT NULL,
    -- JSON, as ProjectNetwork, sealed.
    settings TEXT NOT NULL,
    -- Higher than any other row's after each change, so that a server can notice one.
    revision BIGINT NOT NULL,
    PRIMARY KEY (team, project)
);

CREATE TABLE server_keys (
    name TEXT PRIMARY KEY,
    sealed TEXT NOT NULL
);

-- The audit trails that have outlived their sandboxes.
CREATE TABLE kept_trails (
    sandbox_id TEXT PRIMARY KEY,
    team TEXT NOT NULL,
    project TEXT NOT NULL,
    name TEXT NOT NULL,
    bytes BIGINT NOT NULL,
    deleted_at BIGINT NOT NULL
);
CREATE INDEX kept_trails_by_name ON kept_trails (team, project, name, deleted_at);
CREATE INDEX kept_trails_by_age ON kept_trails (deleted_at);
