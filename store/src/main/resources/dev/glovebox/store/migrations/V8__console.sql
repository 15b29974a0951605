-- The console's sign-in links that have not been used, and the browsers that are signed in.
CREATE TABLE console_passes (
    -- A keyed hash of the secret that the link or the browser holds.
    digest TEXT PRIMARY KEY,
    id TEXT NOT NULL,
    is_link BOOLEAN NOT NULL,
    -- The API token that it was signed in with, sealed. Null for the operator.
    token TEXT,
    -- The id of that token; empty for the operator.
    holder TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX console_passes_by_holder ON console_passes (holder, is_link, expires_at);
CREATE INDEX console_passes_by_expiry ON console_passes (expires_at);
