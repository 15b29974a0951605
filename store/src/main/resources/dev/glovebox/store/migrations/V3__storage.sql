-- From here on has_files means that a sandbox has a working disk. One that is stopped and still has it is from an
-- earlier format, and the server makes that disk its snapshot.
ALTER TABLE sandboxes ADD COLUMN current_snapshot_id TEXT;
-- JSON, as Profile; null for a built-in image.
ALTER TABLE sandboxes ADD COLUMN profile TEXT;
CREATE INDEX sandboxes_by_snapshot ON sandboxes (current_snapshot_id);
CREATE INDEX sandboxes_with_files ON sandboxes (status) WHERE has_files;

ALTER TABLE sessions ADD COLUMN source_snapshot_id TEXT;
ALTER TABLE sessions ADD COLUMN rolled_back BOOLEAN NOT NULL DEFAULT FALSE;

CREATE TABLE snapshots (
    id TEXT PRIMARY KEY,
    team TEXT NOT NULL,
    project TEXT NOT NULL,
    -- A snapshot outlives both.
    sandbox_id TEXT NOT NULL,
    session_id TEXT NOT NULL,
    parent_id TEXT,
    -- JSON, as Base.
    base TEXT NOT NULL,
    manual BOOLEAN NOT NULL,
    deleted BOOLEAN NOT NULL DEFAULT FALSE,
    bytes BIGINT NOT NULL,
    -- Counted from last_used_at. 0 is for ever, and null is for ever while it is its sandbox's current one.
    lifetime BIGINT,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    last_used_at BIGINT NOT NULL
);
CREATE INDEX snapshots_by_creation ON snapshots (team, project, created_at, id);
CREATE INDEX snapshots_by_sandbox ON snapshots (sandbox_id, created_at, id);
CREATE INDEX snapshots_by_parent ON snapshots (parent_id, created_at);
CREATE INDEX snapshots_by_expiry ON snapshots (last_used_at + lifetime) WHERE NOT deleted AND lifetime > 0;

CREATE TABLE drives (
    id TEXT PRIMARY KEY,
    team TEXT NOT NULL,
    project TEXT NOT NULL,
    name TEXT NOT NULL,
    max_bytes BIGINT NOT NULL,
    written BOOLEAN NOT NULL,
    parent_id TEXT,
    root_id TEXT,
    session_id TEXT REFERENCES sessions ON DELETE SET NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    UNIQUE (team, project, name)
);
CREATE INDEX drives_by_session ON drives (session_id);

CREATE TABLE images (
    team TEXT NOT NULL,
    project TEXT NOT NULL,
    reference TEXT NOT NULL,
    digest TEXT NOT NULL,
    disk_id TEXT NOT NULL,
    base TEXT NOT NULL,
    imported BOOLEAN NOT NULL,
    checked_at BIGINT NOT NULL,
    PRIMARY KEY (team, project, reference)
);

-- Disks that nothing refers to: about to be deleted, or about to be recorded. A server deletes them when it starts.
CREATE TABLE loose_disks (id TEXT PRIMARY KEY);
