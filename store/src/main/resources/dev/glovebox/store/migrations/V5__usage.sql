-- A session's cpu, ingress and egress are what has been counted of it, up to metered_at. Its overhead is the CPU
-- time that was not: its boot, and its runtime's idling.
ALTER TABLE sessions ADD COLUMN overhead BIGINT NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN metered_at BIGINT;
ALTER TABLE sessions ADD COLUMN ingress BIGINT NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN egress BIGINT NOT NULL DEFAULT 0;
CREATE INDEX sessions_in_progress ON sessions (team, project) WHERE stopped_at IS NULL;

ALTER TABLE sandboxes ADD COLUMN total_ingress BIGINT NOT NULL DEFAULT 0;
ALTER TABLE sandboxes ADD COLUMN total_egress BIGINT NOT NULL DEFAULT 0;

-- What its disk takes; null until that has been measured.
ALTER TABLE drives ADD COLUMN bytes BIGINT;

-- It outlives what it counts. Workers' use is under their project.
CREATE TABLE usage_days (
    team TEXT NOT NULL,
    project TEXT NOT NULL,
    -- Since the epoch, in UTC.
    day INTEGER NOT NULL,
    -- Empty for a sandbox.
    worker TEXT NOT NULL,
    -- A JSON object.
    tags TEXT NOT NULL,
    cpu BIGINT NOT NULL DEFAULT 0,
    -- Wall time, multiplied by vCPUs and by megabytes.
    vcpu_time BIGINT NOT NULL DEFAULT 0,
    memory_time DOUBLE PRECISION NOT NULL DEFAULT 0,
    creations BIGINT NOT NULL DEFAULT 0,
    ingress BIGINT NOT NULL DEFAULT 0,
    egress BIGINT NOT NULL DEFAULT 0,
    -- Time multiplied by bytes.
    snapshot_time DOUBLE PRECISION NOT NULL DEFAULT 0,
    drive_time DOUBLE PRECISION NOT NULL DEFAULT 0,
    PRIMARY KEY (team, project, day, worker, tags)
);

-- One row: up to when storage has been counted.
CREATE TABLE storage_meter (metered_at BIGINT NOT NULL);

CREATE TABLE plans (
    team TEXT NOT NULL,
    project TEXT NOT NULL,
    -- JSON, as Plan.
    plan TEXT NOT NULL,
    PRIMARY KEY (team, project)
);

CREATE TABLE idempotency_keys (
    team TEXT NOT NULL,
    project TEXT NOT NULL,
    name TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    -- Sealed. Null while the request is in progress, or if its reply was not kept.
    reply TEXT,
    PRIMARY KEY (team, project, name)
);
CREATE INDEX idempotency_keys_by_age ON idempotency_keys (created_at);
