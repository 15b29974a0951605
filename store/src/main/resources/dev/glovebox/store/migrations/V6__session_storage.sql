-- The sandbox's storage settings when the session began, as JSON. Its mounts may have been changed since.
ALTER TABLE sessions ADD COLUMN storage TEXT;
