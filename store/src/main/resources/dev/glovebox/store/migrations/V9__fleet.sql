-- The nodes of a fleet. A single server has no row.
CREATE TABLE nodes (
    id TEXT PRIMARY KEY,
    -- New each time that its server starts.
    epoch INTEGER NOT NULL UNIQUE,
    -- Of its lease, in milliseconds.
    term BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    -- Empty until it listens.
    address TEXT NOT NULL,
    guests INTEGER NOT NULL,
    room INTEGER NOT NULL,
    draining BOOLEAN NOT NULL,
    lost BOOLEAN NOT NULL
);

-- Locks between nodes that last longer than a transaction.
CREATE TABLE claims (
    name TEXT PRIMARY KEY,
    node TEXT NOT NULL,
    ticket TEXT NOT NULL
);

CREATE TABLE request_counts (
    team TEXT NOT NULL,
    project TEXT NOT NULL,
    minute BIGINT NOT NULL,
    requests BIGINT NOT NULL,
    PRIMARY KEY (team, project)
);

CREATE TABLE previews (
    subdomain TEXT PRIMARY KEY,
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE
);
CREATE INDEX previews_by_session ON previews (session_id);

ALTER TABLE sessions ADD COLUMN paused BOOLEAN NOT NULL DEFAULT FALSE;
-- The node that may have output or audit records of it that the blob store has not.
ALTER TABLE sandboxes ADD COLUMN custodian TEXT;
ALTER TABLE loose_disks ADD COLUMN node TEXT;
ALTER TABLE worker_runs ADD COLUMN node TEXT;
UPDATE sandboxes SET custodian = 'local';
UPDATE loose_disks SET node = 'local';
UPDATE worker_runs SET node = 'local';
