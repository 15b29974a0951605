-- The schema of SQLite's migrations 1 to 8, whose comments explain the columns. All text is compared bytewise, as there.
-- EscapedText says how NUL and lone surrogates are stored.

-- PostgreSQL's JSON functions fail on an escaped NUL anywhere, so it is respelt as EscapedText would store it.
CREATE FUNCTION readable_json(stored TEXT) RETURNS JSON LANGUAGE sql IMMUTABLE
RETURN replace(replace(replace(stored, E'\\\\', E'\\u005c'), E'\\u0001', E'\\u0001\\u0002'), E'\\u0000', E'\\u0001\\u0001')::JSON;

CREATE FUNCTION tags_of(settings TEXT) RETURNS TEXT LANGUAGE sql IMMUTABLE
RETURN replace(replace(replace((readable_json(settings) -> 'tags')::TEXT,
    E'\\u0001\\u0001', E'\\u0000'), E'\\u0001\\u0002', E'\\u0001'), E'\\u005c', E'\\\\');

CREATE TYPE json_member AS (key TEXT COLLATE "C", value TEXT COLLATE "C");

CREATE FUNCTION json_members(stored TEXT) RETURNS SETOF json_member LANGUAGE sql IMMUTABLE
AS 'SELECT key COLLATE "C", value COLLATE "C" FROM json_each_text(readable_json(stored))';

CREATE FUNCTION contains_folded(whole TEXT, part TEXT) RETURNS BOOLEAN LANGUAGE sql IMMUTABLE
RETURN strpos(lower(whole COLLATE "C"), lower(part COLLATE "C")) > 0;

-- For text that is too long for an index.
CREATE FUNCTION digest_of(stored TEXT) RETURNS BYTEA LANGUAGE sql IMMUTABLE
RETURN sha256(convert_to(stored, 'UTF8'));

CREATE TABLE tokens (
    id TEXT COLLATE "C" PRIMARY KEY,
    team TEXT COLLATE "C" NOT NULL,
    project TEXT COLLATE "C" NOT NULL,
    label TEXT COLLATE "C" NOT NULL,
    scopes TEXT COLLATE "C" NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT,
    revoked_at BIGINT,
    end_user TEXT COLLATE "C"
);

CREATE TABLE sandboxes (
    id TEXT COLLATE "C" PRIMARY KEY,
    team TEXT COLLATE "C" NOT NULL,
    project TEXT COLLATE "C" NOT NULL,
    name TEXT COLLATE "C" NOT NULL,
    image TEXT COLLATE "C" NOT NULL,
    image_id TEXT COLLATE "C" NOT NULL,
    directory TEXT COLLATE "C" NOT NULL,
    settings TEXT COLLATE "C" NOT NULL,
    has_files BOOLEAN NOT NULL DEFAULT FALSE,
    deleting BOOLEAN NOT NULL DEFAULT FALSE,
    session_id TEXT COLLATE "C" NOT NULL,
    status TEXT COLLATE "C" NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    status_updated_at BIGINT NOT NULL,
    total_cpu BIGINT NOT NULL DEFAULT 0,
    total_duration BIGINT NOT NULL DEFAULT 0,
    current_snapshot_id TEXT COLLATE "C",
    profile TEXT COLLATE "C",
    total_ingress BIGINT NOT NULL DEFAULT 0,
    total_egress BIGINT NOT NULL DEFAULT 0,
    UNIQUE (team, project, name)
);
CREATE INDEX sandboxes_by_creation ON sandboxes (team, project, created_at, id);
CREATE INDEX sandboxes_being_deleted ON sandboxes (id) WHERE deleting;
CREATE INDEX sandboxes_by_snapshot ON sandboxes (current_snapshot_id);
CREATE INDEX sandboxes_with_files ON sandboxes (status) WHERE has_files;

CREATE TABLE sessions (
    id TEXT COLLATE "C" PRIMARY KEY,
    sandbox_id TEXT COLLATE "C" NOT NULL REFERENCES sandboxes ON DELETE CASCADE,
    team TEXT COLLATE "C" NOT NULL,
    project TEXT COLLATE "C" NOT NULL,
    node TEXT COLLATE "C" NOT NULL,
    status TEXT COLLATE "C" NOT NULL,
    vcpus INTEGER NOT NULL,
    memory_megabytes INTEGER NOT NULL,
    timeout BIGINT NOT NULL,
    agent_key TEXT COLLATE "C" NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    started_at BIGINT,
    stop_requested_at BIGINT,
    stopped_at BIGINT,
    stop_reason TEXT COLLATE "C",
    limit_name TEXT COLLATE "C",
    note TEXT COLLATE "C",
    cpu BIGINT,
    authority TEXT COLLATE "C",
    source_snapshot_id TEXT COLLATE "C",
    rolled_back BOOLEAN NOT NULL DEFAULT FALSE,
    overhead BIGINT NOT NULL DEFAULT 0,
    metered_at BIGINT,
    ingress BIGINT NOT NULL DEFAULT 0,
    egress BIGINT NOT NULL DEFAULT 0,
    storage TEXT COLLATE "C"
);
CREATE INDEX sessions_by_sandbox ON sessions (sandbox_id, created_at, id);
CREATE INDEX sessions_by_creation ON sessions (team, project, created_at, id);
CREATE INDEX sessions_unfinished ON sessions (node) WHERE stopped_at IS NULL;
CREATE INDEX sessions_in_progress ON sessions (team, project) WHERE stopped_at IS NULL;

CREATE TABLE commands (
    id TEXT COLLATE "C" PRIMARY KEY,
    session_id TEXT COLLATE "C" NOT NULL REFERENCES sessions ON DELETE CASCADE,
    program TEXT COLLATE "C" NOT NULL,
    arguments TEXT COLLATE "C" NOT NULL,
    directory TEXT COLLATE "C" NOT NULL,
    with_stdin BOOLEAN NOT NULL,
    timeout BIGINT,
    started_at BIGINT NOT NULL,
    finished_at BIGINT,
    exit_code INTEGER,
    limit_name TEXT COLLATE "C",
    note TEXT COLLATE "C"
);
CREATE INDEX commands_by_session ON commands (session_id, started_at, id);

CREATE TABLE project_networks (
    team TEXT COLLATE "C" NOT NULL,
    project TEXT COLLATE "C" NOT NULL,
    settings TEXT COLLATE "C" NOT NULL,
    revision BIGINT NOT NULL,
    PRIMARY KEY (team, project)
);

CREATE TABLE server_keys (
    name TEXT COLLATE "C" PRIMARY KEY,
    sealed TEXT COLLATE "C" NOT NULL
);

CREATE TABLE kept_trails (
    sandbox_id TEXT COLLATE "C" PRIMARY KEY,
    team TEXT COLLATE "C" NOT NULL,
    project TEXT COLLATE "C" NOT NULL,
    name TEXT COLLATE "C" NOT NULL,
    bytes BIGINT NOT NULL,
    deleted_at BIGINT NOT NULL
);
CREATE INDEX kept_trails_by_name ON kept_trails (team, project, name, deleted_at);
CREATE INDEX kept_trails_by_age ON kept_trails (deleted_at);

CREATE TABLE snapshots (
    id TEXT COLLATE "C" PRIMARY KEY,
    team TEXT COLLATE "C" NOT NULL,
    project TEXT COLLATE "C" NOT NULL,
    sandbox_id TEXT COLLATE "C" NOT NULL,
    session_id TEXT COLLATE "C" NOT NULL,
    parent_id TEXT COLLATE "C",
    base TEXT COLLATE "C" NOT NULL,
    manual BOOLEAN NOT NULL,
    deleted BOOLEAN NOT NULL DEFAULT FALSE,
    bytes BIGINT NOT NULL,
    lifetime BIGINT,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    last_used_at BIGINT NOT NULL
);
CREATE INDEX snapshots_by_creation ON snapshots (team, project, created_at, id);
CREATE INDEX snapshots_by_sandbox ON snapshots (sandbox_id, created_at, id);
CREATE INDEX snapshots_by_parent ON snapshots (parent_id, created_at);
CREATE INDEX snapshots_by_expiry ON snapshots ((last_used_at + lifetime)) WHERE NOT deleted AND lifetime > 0;

CREATE TABLE drives (
    id TEXT COLLATE "C" PRIMARY KEY,
    team TEXT COLLATE "C" NOT NULL,
    project TEXT COLLATE "C" NOT NULL,
    name TEXT COLLATE "C" NOT NULL,
    max_bytes BIGINT NOT NULL,
    written BOOLEAN NOT NULL,
    parent_id TEXT COLLATE "C",
    root_id TEXT COLLATE "C",
    session_id TEXT COLLATE "C" REFERENCES sessions ON DELETE SET NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    bytes BIGINT,
    UNIQUE (team, project, name)
);
CREATE INDEX drives_by_session ON drives (session_id);

CREATE TABLE images (
    team TEXT COLLATE "C" NOT NULL,
    project TEXT COLLATE "C" NOT NULL,
    reference TEXT COLLATE "C" NOT NULL,
    digest TEXT COLLATE "C" NOT NULL,
    disk_id TEXT COLLATE "C" NOT NULL,
    base TEXT COLLATE "C" NOT NULL,
    imported BOOLEAN NOT NULL,
    checked_at BIGINT NOT NULL,
    PRIMARY KEY (team, project, reference)
);

CREATE TABLE loose_disks (
    id TEXT COLLATE "C" PRIMARY KEY
);

CREATE TABLE workers (
    id TEXT COLLATE "C" PRIMARY KEY,
    team TEXT COLLATE "C" NOT NULL,
    project TEXT COLLATE "C" NOT NULL,
    name TEXT COLLATE "C" NOT NULL,
    version INTEGER NOT NULL DEFAULT 0,
    policy TEXT COLLATE "C",
    timeout BIGINT,
    revision BIGINT NOT NULL DEFAULT 0,
    deleted BOOLEAN NOT NULL DEFAULT FALSE,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL
);
CREATE UNIQUE INDEX workers_by_name ON workers (team, project, name) WHERE NOT deleted;

CREATE TABLE worker_versions (
    worker_id TEXT COLLATE "C" NOT NULL REFERENCES workers,
    number INTEGER NOT NULL,
    build_id TEXT COLLATE "C" NOT NULL UNIQUE,
    snapshot_id TEXT COLLATE "C" NOT NULL,
    manifest TEXT COLLATE "C" NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (worker_id, number)
);

CREATE TABLE worker_runs (
    id TEXT COLLATE "C" PRIMARY KEY,
    team TEXT COLLATE "C" NOT NULL,
    project TEXT COLLATE "C" NOT NULL,
    worker TEXT COLLATE "C" NOT NULL,
    version INTEGER NOT NULL,
    kind TEXT COLLATE "C" NOT NULL,
    capability TEXT COLLATE "C" NOT NULL,
    token_id TEXT COLLATE "C",
    end_user TEXT COLLATE "C",
    started_at BIGINT NOT NULL,
    ended_at BIGINT,
    cpu BIGINT,
    error_code TEXT COLLATE "C",
    error TEXT COLLATE "C"
);
CREATE INDEX runs_by_worker ON worker_runs (team, project, worker, started_at, id);
CREATE INDEX runs_unfinished ON worker_runs (id) WHERE ended_at IS NULL;

CREATE TABLE worker_states (
    worker_id TEXT COLLATE "C" NOT NULL REFERENCES workers ON DELETE CASCADE,
    kind TEXT COLLATE "C" NOT NULL,
    name TEXT COLLATE "C" NOT NULL,
    state TEXT COLLATE "C" NOT NULL,
    due_at BIGINT,
    PRIMARY KEY (worker_id, kind, name)
);
CREATE INDEX states_by_due ON worker_states (due_at) WHERE due_at IS NOT NULL;

CREATE TABLE worker_variables (
    team TEXT COLLATE "C" NOT NULL,
    project TEXT COLLATE "C" NOT NULL,
    worker_id TEXT COLLATE "C" NOT NULL,
    end_user TEXT COLLATE "C" NOT NULL,
    name TEXT COLLATE "C" NOT NULL,
    content TEXT COLLATE "C" NOT NULL,
    updated_at BIGINT NOT NULL,
    PRIMARY KEY (team, project, worker_id, end_user, name)
);

CREATE TABLE worker_rows (
    worker_id TEXT COLLATE "C" NOT NULL REFERENCES workers,
    database_key TEXT COLLATE "C" NOT NULL,
    row_key TEXT COLLATE "C" NOT NULL,
    document TEXT COLLATE "C" NOT NULL,
    upstream_at BIGINT,
    seen BIGINT NOT NULL,
    changed BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    PRIMARY KEY (worker_id, database_key, row_key)
);
CREATE INDEX rows_by_change ON worker_rows (worker_id, database_key, changed, row_key);

CREATE TABLE mirrored_pages (
    worker_id TEXT COLLATE "C" NOT NULL REFERENCES workers ON DELETE CASCADE,
    database_key TEXT COLLATE "C" NOT NULL,
    row_key TEXT COLLATE "C" NOT NULL,
    page_id TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (worker_id, database_key, row_key)
);

CREATE TABLE webhook_deliveries (
    id TEXT COLLATE "C" PRIMARY KEY,
    worker_id TEXT COLLATE "C" NOT NULL REFERENCES workers ON DELETE CASCADE,
    webhook TEXT COLLATE "C" NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    due_at BIGINT,
    error TEXT COLLATE "C",
    run_id TEXT COLLATE "C",
    bytes BIGINT NOT NULL,
    received_at BIGINT NOT NULL,
    event TEXT COLLATE "C" NOT NULL
);
CREATE INDEX deliveries_by_due ON webhook_deliveries (worker_id, webhook, due_at, id, bytes);
CREATE INDEX dead_letters_by_age ON webhook_deliveries (received_at) WHERE due_at IS NULL;

CREATE TABLE usage_days (
    team TEXT COLLATE "C" NOT NULL,
    project TEXT COLLATE "C" NOT NULL,
    day INTEGER NOT NULL,
    worker TEXT COLLATE "C" NOT NULL,
    tags TEXT COLLATE "C" NOT NULL,
    cpu BIGINT NOT NULL DEFAULT 0,
    vcpu_time BIGINT NOT NULL DEFAULT 0,
    memory_time DOUBLE PRECISION NOT NULL DEFAULT 0,
    creations BIGINT NOT NULL DEFAULT 0,
    ingress BIGINT NOT NULL DEFAULT 0,
    egress BIGINT NOT NULL DEFAULT 0,
    snapshot_time DOUBLE PRECISION NOT NULL DEFAULT 0,
    drive_time DOUBLE PRECISION NOT NULL DEFAULT 0
);
CREATE UNIQUE INDEX usage_by_day ON usage_days (team, project, day, worker, digest_of(tags));

CREATE TABLE storage_meter (
    metered_at BIGINT NOT NULL
);

CREATE TABLE plans (
    team TEXT COLLATE "C" NOT NULL,
    project TEXT COLLATE "C" NOT NULL,
    plan TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (team, project)
);

CREATE TABLE idempotency_keys (
    team TEXT COLLATE "C" NOT NULL,
    project TEXT COLLATE "C" NOT NULL,
    name TEXT COLLATE "C" NOT NULL,
    fingerprint TEXT COLLATE "C" NOT NULL,
    created_at BIGINT NOT NULL,
    reply TEXT COLLATE "C",
    PRIMARY KEY (team, project, name)
);
CREATE INDEX idempotency_keys_by_age ON idempotency_keys (created_at);

CREATE TABLE spares (
    session_id TEXT COLLATE "C" PRIMARY KEY,
    sandbox_id TEXT COLLATE "C" NOT NULL,
    node TEXT COLLATE "C" NOT NULL
);

CREATE TABLE console_passes (
    digest TEXT COLLATE "C" PRIMARY KEY,
    id TEXT COLLATE "C" NOT NULL,
    is_link BOOLEAN NOT NULL,
    token TEXT COLLATE "C",
    holder TEXT COLLATE "C" NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX console_passes_by_holder ON console_passes (holder, is_link, expires_at);
CREATE INDEX console_passes_by_expiry ON console_passes (expires_at);
