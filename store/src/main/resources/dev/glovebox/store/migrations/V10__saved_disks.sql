-- The disks and base images in the bucket. SavedDiskTable explains the states. An empty text stands for none.
CREATE TABLE saved_disks (
    id TEXT PRIMARY KEY,
    version TEXT NOT NULL,
    writer TEXT NOT NULL,
    forgotten BOOLEAN NOT NULL DEFAULT FALSE
);
CREATE INDEX saved_disks_forgotten ON saved_disks (id) WHERE forgotten;

-- One for each attempt at a save, before any of its objects. Only that which is a disk's version never expires.
CREATE TABLE disk_versions (
    id TEXT PRIMARY KEY,
    disk_id TEXT NOT NULL,
    scope TEXT NOT NULL,
    pages BIGINT NOT NULL,
    expires_at BIGINT,
    condemned BOOLEAN NOT NULL DEFAULT FALSE
);
CREATE INDEX disk_versions_by_disk ON disk_versions (disk_id);
CREATE INDEX disk_versions_by_expiry ON disk_versions (expires_at) WHERE expires_at IS NOT NULL;

-- An object is named by a chunk's name and a generation, and lasts while any row names it.
CREATE TABLE disk_chunks (
    version TEXT NOT NULL,
    name TEXT NOT NULL,
    generation TEXT NOT NULL,
    stored BOOLEAN NOT NULL,
    PRIMARY KEY (version, name)
);
CREATE INDEX disk_chunks_by_object ON disk_chunks (name, generation);

-- Only a hint, for placing sandboxes.
CREATE TABLE disk_copies (
    version TEXT NOT NULL,
    node TEXT NOT NULL,
    PRIMARY KEY (version, node)
);
CREATE INDEX disk_copies_by_node ON disk_copies (node);

-- One row: the last turn that a node has taken at comparing a part of the bucket with these tables.
CREATE TABLE bucket_checks (
    id BIGINT PRIMARY KEY,
    turn BIGINT NOT NULL
);
