-- As SQLite's migration 10, whose comments explain the columns.
CREATE TABLE saved_disks (
    id TEXT COLLATE "C" PRIMARY KEY,
    version TEXT COLLATE "C" NOT NULL,
    writer TEXT COLLATE "C" NOT NULL,
    forgotten BOOLEAN NOT NULL DEFAULT FALSE
);
CREATE INDEX saved_disks_forgotten ON saved_disks (id) WHERE forgotten;

CREATE TABLE disk_versions (
    id TEXT COLLATE "C" PRIMARY KEY,
    disk_id TEXT COLLATE "C" NOT NULL,
    scope TEXT COLLATE "C" NOT NULL,
    pages BIGINT NOT NULL,
    expires_at BIGINT,
    condemned BOOLEAN NOT NULL DEFAULT FALSE
);
CREATE INDEX disk_versions_by_disk ON disk_versions (disk_id);
CREATE INDEX disk_versions_by_expiry ON disk_versions (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE disk_chunks (
    version TEXT COLLATE "C" NOT NULL,
    name TEXT COLLATE "C" NOT NULL,
    generation TEXT COLLATE "C" NOT NULL,
    stored BOOLEAN NOT NULL,
    PRIMARY KEY (version, name)
);
CREATE INDEX disk_chunks_by_object ON disk_chunks (name, generation);

CREATE TABLE disk_copies (
    version TEXT COLLATE "C" NOT NULL,
    node TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (version, node)
);
CREATE INDEX disk_copies_by_node ON disk_copies (node);

CREATE TABLE bucket_checks (
    id BIGINT PRIMARY KEY,
    turn BIGINT NOT NULL
);
