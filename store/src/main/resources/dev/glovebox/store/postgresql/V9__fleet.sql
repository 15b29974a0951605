-- SQLite's migration explains the columns.

CREATE TABLE nodes (
    id TEXT COLLATE "C" PRIMARY KEY,
    epoch INTEGER NOT NULL UNIQUE,
    term BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    address TEXT COLLATE "C" NOT NULL,
    guests INTEGER NOT NULL,
    room INTEGER NOT NULL,
    draining BOOLEAN NOT NULL,
    lost BOOLEAN NOT NULL
);

CREATE TABLE claims (
    name TEXT COLLATE "C" PRIMARY KEY,
    node TEXT COLLATE "C" NOT NULL,
    ticket TEXT COLLATE "C" NOT NULL
);

CREATE TABLE request_counts (
    team TEXT COLLATE "C" NOT NULL,
    project TEXT COLLATE "C" NOT NULL,
    minute BIGINT NOT NULL,
    requests BIGINT NOT NULL,
    PRIMARY KEY (team, project)
);

CREATE TABLE previews (
    subdomain TEXT COLLATE "C" PRIMARY KEY,
    session_id TEXT COLLATE "C" NOT NULL REFERENCES sessions ON DELETE CASCADE
);
CREATE INDEX previews_by_session ON previews (session_id);

ALTER TABLE sessions ADD COLUMN paused BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE sandboxes ADD COLUMN custodian TEXT COLLATE "C";
ALTER TABLE loose_disks ADD COLUMN node TEXT COLLATE "C";
ALTER TABLE worker_runs ADD COLUMN node TEXT COLLATE "C";
UPDATE sandboxes SET custodian = 'local';
UPDATE loose_disks SET node = 'local';
UPDATE worker_runs SET node = 'local';
