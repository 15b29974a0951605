-- Times are epoch milliseconds, and durations milliseconds.

CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    team TEXT NOT NULL,
    project TEXT NOT NULL,
    label TEXT NOT NULL,
    -- Space-separated; empty for all of the project's rights, present and future.
    scopes TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT,
    revoked_at BIGINT
);

CREATE TABLE sandboxes (
    id TEXT PRIMARY KEY,
    team TEXT NOT NULL,
    project TEXT NOT NULL,
    name TEXT NOT NULL,
    image TEXT NOT NULL,
    image_id TEXT NOT NULL,
    directory TEXT NOT NULL,
    -- JSON, as SandboxSettings.
    settings TEXT NOT NULL,
    has_files BOOLEAN NOT NULL DEFAULT FALSE,
    deleting BOOLEAN NOT NULL DEFAULT FALSE,
    session_id TEXT NOT NULL,
    status TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    status_updated_at BIGINT NOT NULL,
    total_cpu BIGINT NOT NULL DEFAULT 0,
    total_duration BIGINT NOT NULL DEFAULT 0,
    UNIQUE (team, project, name)
);
CREATE INDEX sandboxes_by_creation ON sandboxes (team, project, created_at, id);
CREATE INDEX sandboxes_being_deleted ON sandboxes (id) WHERE deleting;

CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    sandbox_id TEXT NOT NULL REFERENCES sandboxes ON DELETE CASCADE,
    team TEXT NOT NULL,
    project TEXT NOT NULL,
    node TEXT NOT NULL,
    status TEXT NOT NULL,
    vcpus INTEGER NOT NULL,
    memory_megabytes INTEGER NOT NULL,
    timeout BIGINT NOT NULL,
    agent_key TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    started_at BIGINT,
    stop_requested_at BIGINT,
    stopped_at BIGINT,
    stop_reason TEXT,
    limit_name TEXT,
    note TEXT,
    cpu BIGINT
);
CREATE INDEX sessions_by_sandbox ON sessions (sandbox_id, created_at, id);
CREATE INDEX sessions_by_creation ON sessions (team, project, created_at, id);
CREATE INDEX sessions_unfinished ON sessions (node) WHERE stopped_at IS NULL;

CREATE TABLE commands (
    id TEXT PRIMARY KEY,
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    program TEXT NOT NULL,
    -- A JSON array.
    arguments TEXT NOT NULL,
    directory TEXT NOT NULL,
    with_stdin BOOLEAN NOT NULL,
    timeout BIGINT,
    started_at BIGINT NOT NULL,
    finished_at BIGINT,
    exit_code INTEGER,
    limit_name TEXT,
    note TEXT
);
CREATE INDEX commands_by_session ON commands (session_id, started_at, id);
