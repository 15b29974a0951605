-- The guests in a node's pool, under the ids that they will have. A row is there before its guest, and goes in the
-- transaction that gives the guest an owner.
CREATE TABLE spares (
    session_id TEXT PRIMARY KEY,
    sandbox_id TEXT NOT NULL,
    node TEXT NOT NULL
);
