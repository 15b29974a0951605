-- SQLite's migration explains the tables.
CREATE TABLE autosaves (
    session_id TEXT COLLATE "C" PRIMARY KEY,
    saved_at BIGINT NOT NULL,
    bytes BIGINT NOT NULL
);

CREATE TABLE unreported_losses (
    session_id TEXT COLLATE "C" PRIMARY KEY REFERENCES sessions ON DELETE CASCADE
);

CREATE TABLE trash (
    object TEXT COLLATE "C" PRIMARY KEY,
    discarded_at BIGINT NOT NULL
);
CREATE INDEX trash_by_age ON trash (discarded_at);

CREATE TABLE bucket_times (
    id BIGINT PRIMARY KEY,
    database_at BIGINT NOT NULL,
    bucket_at BIGINT NOT NULL
);

ALTER TABLE saved_disks ADD COLUMN needed_at BIGINT;
CREATE INDEX saved_disks_by_need ON saved_disks (needed_at) WHERE needed_at IS NOT NULL;
UPDATE saved_disks SET needed_at = (extract(epoch FROM now()) * 1000)::BIGINT
WHERE version IN (SELECT id FROM disk_versions WHERE scope = 'images');
