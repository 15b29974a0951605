ALTER TABLE tokens ADD COLUMN end_user TEXT;

CREATE TABLE workers (
    id TEXT PRIMARY KEY,
    team TEXT NOT NULL,
    project TEXT NOT NULL,
    name TEXT NOT NULL,
    -- The one that serves; 0 for none.
    version INTEGER NOT NULL DEFAULT 0,
    -- JSON, as NetworkPolicy, sealed; null for the project's default.
    policy TEXT,
    timeout BIGINT,
    -- Counts the pages that its syncs have committed.
    revision BIGINT NOT NULL DEFAULT 0,
    -- What it owned is then cleared away, and this row last.
    deleted BOOLEAN NOT NULL DEFAULT FALSE,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL
);
CREATE UNIQUE INDEX workers_by_name ON workers (team, project, name) WHERE NOT deleted;

CREATE TABLE worker_versions (
    worker_id TEXT NOT NULL REFERENCES workers,
    number INTEGER NOT NULL,
    -- The run that built it, whose id also names its source in the blob store.
    build_id TEXT NOT NULL UNIQUE,
    snapshot_id TEXT NOT NULL,
    -- JSON, as Manifest, sealed.
    manifest TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (worker_id, number)
);

-- A run outlives its worker.
CREATE TABLE worker_runs (
    id TEXT PRIMARY KEY,
    team TEXT NOT NULL,
    project TEXT NOT NULL,
    worker TEXT NOT NULL,
    version INTEGER NOT NULL,
    kind TEXT NOT NULL,
    capability TEXT NOT NULL,
    token_id TEXT,
    end_user TEXT,
    started_at BIGINT NOT NULL,
    ended_at BIGINT,
    cpu BIGINT,
    error_code TEXT,
    error TEXT
);
CREATE INDEX runs_by_worker ON worker_runs (team, project, worker, started_at, id);
CREATE INDEX runs_unfinished ON worker_runs (id) WHERE ended_at IS NULL;

-- Where each sync, schedule, webhook, mirror and OAuth connection stands.
CREATE TABLE worker_states (
    worker_id TEXT NOT NULL REFERENCES workers ON DELETE CASCADE,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    -- JSON, sealed.
    state TEXT NOT NULL,
    -- When it next has something to do.
    due_at BIGINT,
    PRIMARY KEY (worker_id, kind, name)
);
CREATE INDEX states_by_due ON worker_states (due_at) WHERE due_at IS NOT NULL;

CREATE TABLE worker_variables (
    team TEXT NOT NULL,
    project TEXT NOT NULL,
    -- Empty for the project's, and for no one end user's.
    worker_id TEXT NOT NULL,
    end_user TEXT NOT NULL,
    name TEXT NOT NULL,
    -- JSON, with its binding, sealed.
    content TEXT NOT NULL,
    updated_at BIGINT NOT NULL,
    PRIMARY KEY (team, project, worker_id, end_user, name)
);

CREATE TABLE worker_rows (
    worker_id TEXT NOT NULL REFERENCES workers,
    database_key TEXT NOT NULL,
    row_key TEXT NOT NULL,
    -- JSON: properties, icon, cover and content.
    document TEXT NOT NULL,
    upstream_at BIGINT,
    -- The worker's revisions at which a sync last mentioned it, and last changed it.
    seen BIGINT NOT NULL,
    changed BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    PRIMARY KEY (worker_id, database_key, row_key)
);
CREATE INDEX rows_by_change ON worker_rows (worker_id, database_key, changed, row_key);

CREATE TABLE mirrored_pages (
    worker_id TEXT NOT NULL REFERENCES workers ON DELETE CASCADE,
    database_key TEXT NOT NULL,
    row_key TEXT NOT NULL,
    -- Empty from just before the page is made until its id is known.
    page_id TEXT NOT NULL,
    PRIMARY KEY (worker_id, database_key, row_key)
);

-- A delivery that succeeds is deleted.
CREATE TABLE webhook_deliveries (
    id TEXT PRIMARY KEY,
    worker_id TEXT NOT NULL REFERENCES workers ON DELETE CASCADE,
    webhook TEXT NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    -- Null once it is a dead letter.
    due_at BIGINT,
    error TEXT,
    run_id TEXT,
    bytes BIGINT NOT NULL,
    received_at BIGINT NOT NULL,
    -- JSON, sealed.
    event TEXT NOT NULL
);
CREATE INDEX deliveries_by_due ON webhook_deliveries (worker_id, webhook, due_at, id, bytes);
CREATE INDEX dead_letters_by_age ON webhook_deliveries (received_at) WHERE due_at IS NULL;
