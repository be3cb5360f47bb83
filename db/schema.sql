-- Format 4, as the migrations up to it leave it. A new database starts from this, which is several
-- times as quick, and then goes through any later migrations.
--
-- Keys come from one counter that all tables share, and a row's descendants take the keys right
-- after its own, up to its last_key. So a step is read, and a fixture deleted, by key range, and no
-- table but fixtures needs an index. Dates are ISO 8601 text in UTC.

-- It also holds rows that do not count. The view shown_fixtures leaves those out.
CREATE TABLE fixtures (
    key           INTEGER PRIMARY KEY, -- ascends in load order; of two with one id, the later counts
    last_key      INTEGER NOT NULL,
    tenant        TEXT NOT NULL,       -- '' is the base set that every tenant sees
    kind          TEXT NOT NULL,       -- task, match, crawler, page, job or route
    id            TEXT NOT NULL,       -- the Id, the Match glob, the page's URL, or the name
    removed       INTEGER NOT NULL,    -- 1: the tenant deleted the base set's fixture of this id
    retired       INTEGER NOT NULL DEFAULT 0, -- 1: not shown, and kept only while it is needed
    scripted      INTEGER NOT NULL,    -- 1: written with Steps
    min_polls     INTEGER,
    max_polls     INTEGER,
    source        INTEGER REFERENCES fixtures, -- what a started task copies, or the page that it got
    job           TEXT,                -- the name of the job that started it
    parent        TEXT,                -- the id of the task whose page linked to it
    url           TEXT,
    match_url     TEXT,                -- what its Match's Attempts are worked out for, if not url
    description   TEXT,
    document      TEXT,                -- any kind but a task, as fixture JSON; it has no steps
    page_response INTEGER,             -- which of its page's responses a download got, from 0
    cookies       TEXT,                -- no longer used
    allowed_rules TEXT                 -- those that it waives, with commas between them
);
CREATE INDEX fixtures_by_id ON fixtures (tenant, kind, id) WHERE NOT retired;
CREATE INDEX fixtures_by_tenant ON fixtures (tenant);
CREATE INDEX fixtures_by_source ON fixtures (source) WHERE source IS NOT NULL;

CREATE TABLE steps (
    key              INTEGER PRIMARY KEY,
    last_key         INTEGER NOT NULL,
    task             INTEGER NOT NULL REFERENCES fixtures,
    position         INTEGER NOT NULL,
    state            TEXT,            -- exactly one of state, http_code and drop_kind is set
    http_code        INTEGER,
    drop_kind        TEXT,
    polls            INTEGER,         -- exactly one of polls and seconds is set
    seconds          REAL,
    delay_ms         INTEGER NOT NULL,
    cut_after_bytes  INTEGER,
    intermed_results INTEGER,         -- how many; NULL is a null history, 0 an empty one
    body             TEXT,
    content          TEXT,
    description      TEXT,
    xml_body         TEXT,
    extra            TEXT             -- fields that the contract lacks, as JSON
);

CREATE TABLE attempts (
    key               INTEGER PRIMARY KEY,
    task              INTEGER NOT NULL REFERENCES fixtures,
    step              INTEGER NOT NULL REFERENCES steps,
    position          INTEGER NOT NULL,
    is_result         INTEGER NOT NULL,
    method            TEXT NOT NULL,
    url               TEXT NOT NULL,
    is_success        INTEGER NOT NULL,
    http_status_code  INTEGER NOT NULL,
    reason_phrase     TEXT,
    request_headers   INTEGER,        -- these four: how many, or NULL for a null list
    response_headers  INTEGER,
    request_cookies   INTEGER,
    response_cookies  INTEGER,
    request_date_utc  TEXT NOT NULL,
    download_time_sec REAL NOT NULL,
    via_proxy         INTEGER NOT NULL,
    wait_time_sec     REAL NOT NULL,
    crawl_delay_sec   INTEGER NOT NULL,
    extra             TEXT
);

-- One row for each value of a header.
CREATE TABLE headers (
    key      INTEGER PRIMARY KEY,
    owner    INTEGER NOT NULL,        -- the key of an attempt, or of an Http step
    side     TEXT NOT NULL,           -- request or response
    position INTEGER NOT NULL,        -- of the value; 0 starts a header
    name     TEXT NOT NULL,
    value    TEXT                     -- NULL: the header has no values
);

CREATE TABLE cookies (
    key       INTEGER PRIMARY KEY,
    owner     INTEGER NOT NULL REFERENCES attempts,
    side      TEXT NOT NULL,          -- request or response
    name      TEXT NOT NULL,
    value     TEXT,
    domain    TEXT,
    path      TEXT,
    http_only INTEGER NOT NULL,
    secure    INTEGER NOT NULL,
    expires   TEXT
);

-- A copy of a step's attempts, headers and cookies as one value, which is quicker to serve. Any row
-- here may be deleted, and a migration that adds a field must delete them all.
CREATE TABLE packed_steps (
    key      INTEGER PRIMARY KEY REFERENCES steps,
    attempts BLOB NOT NULL
);
CREATE TRIGGER attempt_edited AFTER UPDATE ON attempts
BEGIN DELETE FROM packed_steps WHERE key = old.step; END;
CREATE TRIGGER header_edited AFTER UPDATE ON headers
BEGIN DELETE FROM packed_steps WHERE key = (SELECT step FROM attempts WHERE key = old.owner); END;
CREATE TRIGGER cookie_edited AFTER UPDATE ON cookies
BEGIN DELETE FROM packed_steps WHERE key = (SELECT step FROM attempts WHERE key = old.owner); END;
CREATE TRIGGER step_edited AFTER UPDATE ON steps
BEGIN DELETE FROM packed_steps WHERE key = old.key; END;

-- A tenant's fixtures in these ranges of keys do not count. A large change is written in several
-- transactions under such a range, and its last one deletes the range. A reset adds a range, and
-- then deletes the rows in it. So each takes effect in one short commit.
CREATE TABLE hidden_ranges (
    tenant    TEXT NOT NULL,
    first_key INTEGER NOT NULL,
    last_key  INTEGER NOT NULL,
    PRIMARY KEY (tenant, first_key)
) WITHOUT ROWID;

CREATE VIEW unhidden_fixtures AS
SELECT * FROM fixtures
WHERE NOT EXISTS (SELECT 1 FROM hidden_ranges AS hidden
                  WHERE hidden.tenant = fixtures.tenant
                    AND fixtures.key BETWEEN hidden.first_key AND hidden.last_key);

CREATE VIEW shown_fixtures AS
SELECT * FROM unhidden_fixtures AS shown
WHERE NOT retired
  AND NOT EXISTS (SELECT 1 FROM unhidden_fixtures AS later
                  WHERE NOT later.retired AND later.tenant = shown.tenant
                    AND later.kind = shown.kind AND later.id = shown.id AND later.key > shown.key);

CREATE VIEW tasks AS
SELECT key, last_key, tenant, kind, id, removed, url, description, min_polls, max_polls, scripted,
       document, source, match_url, job, parent, allowed_rules
FROM shown_fixtures WHERE kind NOT IN ('page', 'job', 'route');
