-- Times are Unix milliseconds. Public ids are 16 bytes that sort by time.
-- Primary keys start with the message's id, so that new rows land side by side whoever owns them.

-- key_check is sealed with the master key in force, and old_key_check with one that some tenants may still need.
CREATE TABLE installation (
    id            INTEGER PRIMARY KEY CHECK (id = 1),
    key_check     BLOB NOT NULL,
    old_key_check BLOB,
    keys_version  INTEGER NOT NULL,
    types_version INTEGER NOT NULL
) STRICT;

-- Which node runs each chore.
CREATE TABLE chores (
    name       TEXT PRIMARY KEY,
    worker     TEXT NOT NULL,
    expires_at INTEGER NOT NULL
) STRICT;

-- All but id, version and created_at are null from a tenant's deletion until its rows are purged.
CREATE TABLE tenants (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    key          TEXT UNIQUE,
    alias        TEXT UNIQUE,
    version      INTEGER NOT NULL,
    settings     TEXT,
    retention_ms INTEGER,
    wrapped_key  BLOB,
    created_at   INTEGER NOT NULL
) STRICT;
CREATE INDEX tenants_with_retention ON tenants (id) WHERE retention_ms IS NOT NULL;

-- status is an endpoint's own, then 'deleting' until its queue is cleared, then 'deleted'.
-- version is the tenant's at the last change, so that a cache can read only what it lacks.
-- Claims keep the limits: most_leased at once, and one in each interval_us, the next at free_at_us. While the brake is
-- on, they take one probe, and then none for probe_ms.
CREATE TABLE endpoints (
    id            INTEGER PRIMARY KEY AUTOINCREMENT,
    tenant        INTEGER NOT NULL,
    key           TEXT NOT NULL,
    version       INTEGER NOT NULL,
    status        TEXT NOT NULL,
    pull          INTEGER NOT NULL,
    processor     TEXT,
    lease_ms      INTEGER,
    most_leased   INTEGER,
    interval_us   INTEGER,
    probe_ms      INTEGER,
    free_at_us    INTEGER NOT NULL DEFAULT 0,
    sealed_config BLOB
) STRICT;
CREATE UNIQUE INDEX endpoints_living ON endpoints (tenant, key) WHERE sealed_config IS NOT NULL;
CREATE INDEX endpoints_by_key ON endpoints (key, tenant);
CREATE INDEX endpoints_by_version ON endpoints (tenant, version);
CREATE INDEX endpoints_braked ON endpoints (status) WHERE probe_ms IS NOT NULL;
CREATE INDEX endpoints_deleting ON endpoints (status) WHERE status = 'deleting';

-- created_in is the tenant's version when the source was made. sealed_config is null once it is deleted.
CREATE TABLE sources (
    tenant        INTEGER NOT NULL,
    key           TEXT NOT NULL,
    created_in    INTEGER NOT NULL,
    version       INTEGER NOT NULL,
    sealed_config BLOB,
    PRIMARY KEY (tenant, key)
) STRICT;

-- version is the installation's types_version at the last change, and created_in at the first. definition is null once
-- the type is deleted.
CREATE TABLE event_types (
    name       TEXT PRIMARY KEY,
    created_in INTEGER NOT NULL,
    version    INTEGER NOT NULL,
    definition TEXT
) STRICT;
CREATE INDEX event_types_by_version ON event_types (version);

-- source is null for a published message. standing is the status of one whose deliveries do not decide that.
-- dedupe_key is set if the key lasts as long as the message. sealed_payload is empty once it is erased.
CREATE TABLE messages (
    id             BLOB NOT NULL,
    tenant         INTEGER NOT NULL,
    source         TEXT,
    type           TEXT CHECK (type <> ''),
    event_id       TEXT,
    standing       TEXT,
    size           INTEGER NOT NULL,
    delivery_count INTEGER NOT NULL,
    dedupe_key     BLOB,
    deliver_at     INTEGER,
    details        TEXT,
    sealed_headers BLOB,
    sealed_payload BLOB NOT NULL,
    PRIMARY KEY (id, tenant)
) STRICT;
CREATE INDEX messages_by_event_id ON messages (tenant, event_id, id) WHERE event_id IS NOT NULL;
CREATE INDEX messages_by_standing ON messages (tenant, standing, id) WHERE standing IS NOT NULL;

-- The listing finds a tenant's messages by origin and by type. Indexes on messages would make each commit rewrite
-- pages for every tenant in it. So new entries gather in unfiled, and move to filed a thousand at a time.
CREATE TABLE unfiled (
    id       BLOB PRIMARY KEY,
    tenant   INTEGER NOT NULL,
    received INTEGER NOT NULL,
    source   TEXT,
    type     TEXT
) STRICT, WITHOUT ROWID;

CREATE TABLE filed (
    id       BLOB NOT NULL,
    tenant   INTEGER NOT NULL,
    received INTEGER NOT NULL,
    source   TEXT,
    type     TEXT,
    PRIMARY KEY (tenant, received, id)
) STRICT, WITHOUT ROWID;
CREATE INDEX filed_by_source ON filed (tenant, source, id) WHERE source IS NOT NULL;
CREATE INDEX filed_by_type ON filed (tenant, type, id) WHERE type IS NOT NULL;

CREATE VIEW listing AS SELECT * FROM filed UNION ALL SELECT * FROM unfiled;

CREATE TRIGGER unlist AFTER DELETE ON messages BEGIN
    DELETE FROM unfiled WHERE id = old.id;
    DELETE FROM filed WHERE tenant = old.tenant AND received = (old.source IS NOT NULL) AND id = old.id;
END;

-- How often a received message came again. latest is the id that was minted for the last repeat.
CREATE TABLE repeats (
    message BLOB NOT NULL,
    tenant  INTEGER NOT NULL,
    count   INTEGER NOT NULL,
    latest  BLOB NOT NULL,
    PRIMARY KEY (message, tenant)
) STRICT, WITHOUT ROWID;

-- Dedupe keys, and the hashes of signed bytes. One that is past expires_at is free to be taken again.
CREATE TABLE dedupe_keys (
    tenant         INTEGER NOT NULL,
    hash           BLOB NOT NULL,
    message        BLOB NOT NULL,
    delivery_count INTEGER NOT NULL,
    expires_at     INTEGER,
    PRIMARY KEY (tenant, hash)
) STRICT, WITHOUT ROWID;
CREATE INDEX dedupe_keys_by_expiry ON dedupe_keys (expires_at) WHERE expires_at IS NOT NULL;

-- Unfinished deliveries. While one is 'delivering', due_at is the end of its worker's lease.
-- While one is held behind the head of its chain, due_at is null. not_before is a deliver_at that it has not yet had.
-- Most are born leased and never wait, so they stay out of the partial indexes.
CREATE TABLE queue (
    message          BLOB NOT NULL,
    ordinal          INTEGER NOT NULL,
    tenant           INTEGER NOT NULL,
    endpoint         INTEGER NOT NULL,
    size             INTEGER NOT NULL,
    status           TEXT NOT NULL,
    fence            INTEGER NOT NULL,
    attempts         INTEGER NOT NULL,
    forgiven         INTEGER NOT NULL,
    expiries         INTEGER NOT NULL,
    replays          INTEGER NOT NULL,
    last_http_status INTEGER,
    last_error       TEXT,
    chain            BLOB,
    ordering         TEXT,
    version          BLOB,
    turn             INTEGER,
    due_at           INTEGER,
    worker           TEXT,
    not_before       INTEGER,
    PRIMARY KEY (message, tenant, ordinal)
) STRICT, WITHOUT ROWID;
CREATE INDEX queue_by_status ON queue (status, message, ordinal);
CREATE INDEX queue_by_due ON queue (endpoint, due_at) WHERE status <> 'delivering';
CREATE INDEX queue_by_tenant ON queue (tenant, status, message, ordinal) WHERE status <> 'delivering';
CREATE INDEX queue_by_endpoint ON queue (tenant, endpoint, status, message, ordinal) WHERE status <> 'delivering';
CREATE INDEX queue_by_turn ON queue (endpoint, chain, turn) WHERE turn IS NOT NULL;
CREATE INDEX queue_by_version ON queue (endpoint, chain, version) WHERE version IS NOT NULL;
CREATE INDEX queue_claimed ON queue (endpoint) WHERE status = 'delivering' AND fence > 0;

-- Finished deliveries. A dead letter that still has a turn blocks its chain.
CREATE TABLE history (
    message          BLOB NOT NULL,
    ordinal          INTEGER NOT NULL,
    tenant           INTEGER NOT NULL,
    endpoint         INTEGER NOT NULL,
    size             INTEGER NOT NULL,
    status           TEXT NOT NULL,
    fence            INTEGER NOT NULL,
    attempts         INTEGER NOT NULL,
    forgiven         INTEGER NOT NULL,
    expiries         INTEGER NOT NULL,
    replays          INTEGER NOT NULL,
    last_http_status INTEGER,
    last_error       TEXT,
    chain            BLOB,
    ordering         TEXT,
    version          BLOB,
    turn             INTEGER,
    finished_at      INTEGER NOT NULL,
    PRIMARY KEY (message, tenant, ordinal)
) STRICT, WITHOUT ROWID;
CREATE INDEX history_by_status ON history (status, message, ordinal);
CREATE INDEX history_by_tenant ON history (tenant, status, message, ordinal);
CREATE INDEX history_by_endpoint ON history (tenant, endpoint, status, message, ordinal);
CREATE INDEX history_blocking ON history (endpoint, chain) WHERE turn IS NOT NULL;

-- The newest version that each chain has had, and its message. expires_at is set once that message is removed.
CREATE TABLE versions (
    tenant     INTEGER NOT NULL,
    endpoint   INTEGER NOT NULL,
    chain      BLOB NOT NULL,
    newest     BLOB NOT NULL,
    message    BLOB NOT NULL,
    expires_at INTEGER,
    PRIMARY KEY (tenant, endpoint, chain)
) STRICT, WITHOUT ROWID;
CREATE INDEX versions_by_message ON versions (message);
CREATE INDEX versions_by_expiry ON versions (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE attempts (
    message         BLOB NOT NULL,
    ordinal         INTEGER NOT NULL,
    tenant          INTEGER NOT NULL,
    id              BLOB NOT NULL,
    number          INTEGER,
    outcome         TEXT NOT NULL,
    late            INTEGER NOT NULL,
    started_at      INTEGER NOT NULL,
    duration_ms     INTEGER,
    worker          TEXT,
    actor           TEXT,
    http_status     INTEGER,
    error           TEXT,
    request_sent    INTEGER,
    sealed_response BLOB,
    PRIMARY KEY (message, tenant, ordinal, id)
) STRICT;

-- API keys. version is the installation's keys_version at the last change, so that a cache can read only what it lacks.
CREATE TABLE keys (
    id         BLOB PRIMARY KEY,
    version    INTEGER NOT NULL,
    hash       BLOB NOT NULL UNIQUE,
    admin      INTEGER NOT NULL,
    tenant     INTEGER,
    details    TEXT NOT NULL,
    revoked_at INTEGER
) STRICT;
CREATE INDEX keys_by_version ON keys (version);
CREATE INDEX keys_by_tenant ON keys (tenant);

-- It outlives its tenants, and so names them by key too.
CREATE TABLE audit (
    id         BLOB PRIMARY KEY,
    tenant     INTEGER,
    tenant_key TEXT,
    actor      TEXT NOT NULL,
    key_id     BLOB,
    action     TEXT NOT NULL,
    subject    TEXT NOT NULL,
    detail     TEXT,
    request_id TEXT
) STRICT;
CREATE INDEX audit_by_tenant ON audit (tenant_key, id);
CREATE INDEX audit_by_actor ON audit (actor, id);
CREATE INDEX audit_by_action ON audit (action, id);

CREATE TABLE jobs (
    id                BLOB PRIMARY KEY,
    tenant            INTEGER,
    task              TEXT NOT NULL,
    status            TEXT NOT NULL,
    total             INTEGER,
    examined          INTEGER NOT NULL,
    changed           INTEGER NOT NULL,
    skipped           INTEGER NOT NULL,
    endpoints_skipped INTEGER NOT NULL,
    created_at        INTEGER NOT NULL,
    finished_at       INTEGER
) STRICT;
CREATE INDEX jobs_by_tenant ON jobs (tenant, id);

-- What is left of each running job: the messages after position. A tenant or endpoint of 0 stands for all.
CREATE TABLE job_parts (
    job      BLOB NOT NULL,
    tenant   INTEGER NOT NULL,
    endpoint INTEGER NOT NULL,
    position BLOB NOT NULL,
    PRIMARY KEY (job, tenant, endpoint)
) STRICT;

-- Runs of trouble. endpoint is 0 for a source's, and source is empty for an endpoint's.
-- alert is 0 until one is due, 1 while it is being published, and then 2.
CREATE TABLE troubles (
    tenant    INTEGER NOT NULL,
    endpoint  INTEGER NOT NULL,
    source    TEXT NOT NULL,
    kind      TEXT NOT NULL,
    since     INTEGER NOT NULL,
    latest_at INTEGER NOT NULL,
    count     INTEGER NOT NULL,
    alert     INTEGER NOT NULL,
    PRIMARY KEY (tenant, endpoint, source, kind)
) STRICT;

-- Short-lived tokens: sign-in links and console sessions, which stand for a key, and portal links, which have a tenant.
CREATE TABLE passes (
    id         BLOB PRIMARY KEY,
    hash       BLOB NOT NULL UNIQUE,
    key_hash   BLOB,
    tenant     INTEGER,
    name       TEXT,
    read_only  INTEGER NOT NULL,
    expires_at INTEGER NOT NULL
) STRICT;
CREATE INDEX passes_by_tenant ON passes (tenant, id);
CREATE INDEX passes_by_expiry ON passes (expires_at);

-- What happened in each minute and each hour. A tenant of 0 stands for all.
CREATE TABLE activity (
    tenant     INTEGER NOT NULL,
    length_ms  INTEGER NOT NULL,
    start      INTEGER NOT NULL,
    accepted   INTEGER NOT NULL,
    delivered  INTEGER NOT NULL,
    failed     INTEGER NOT NULL,
    attempt_ms INTEGER NOT NULL,
    backlog    INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    PRIMARY KEY (tenant, length_ms, start)
) STRICT, WITHOUT ROWID;
CREATE INDEX activity_by_expiry ON activity (expires_at);
