-- In milliseconds, as it was asked for with the snapshot that ends the session.
ALTER TABLE sessions ADD COLUMN snapshot_lifetime BIGINT;
