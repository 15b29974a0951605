-- SQLite's migration explains the column.
ALTER TABLE sessions ADD COLUMN snapshot_lifetime BIGINT;
