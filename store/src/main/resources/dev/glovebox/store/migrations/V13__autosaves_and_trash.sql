-- The sessions whose disks a node saves while they run. A row outlives its session, until that save is forgotten.
CREATE TABLE autosaves (
    session_id TEXT PRIMARY KEY,
    saved_at BIGINT NOT NULL,
    bytes BIGINT NOT NULL
);

-- The sessions that were lost with their node, until a caller has been told.
CREATE TABLE unreported_losses (
    session_id TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE
);

-- The objects that no version needs, while they wait out the grace period.
CREATE TABLE trash (
    object TEXT PRIMARY KEY,
    discarded_at BIGINT NOT NULL
);
CREATE INDEX trash_by_age ON trash (discarded_at);

-- One row at most: the last time that this database had written to the bucket, and the latest that was read there.
CREATE TABLE bucket_times (
    id BIGINT PRIMARY KEY,
    database_at BIGINT NOT NULL,
    bucket_at BIGINT NOT NULL
);

-- Only for base images: when a node last relied on the saved one.
ALTER TABLE saved_disks ADD COLUMN needed_at BIGINT;
CREATE INDEX saved_disks_by_need ON saved_disks (needed_at) WHERE needed_at IS NOT NULL;
