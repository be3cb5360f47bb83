-- Format 1. Never edit a released migration: add the next one.
--
-- Keys come from one counter that all tables share, and a row's descendants take the keys right
-- after its own, up to its last_key. So a step is read, and a task deleted, by key range, and no
-- table but tasks needs an index. Dates are ISO 8601 text in UTC.

CREATE TABLE tasks (
    key         INTEGER PRIMARY KEY,  -- ascends in load order
    last_key    INTEGER NOT NULL,
    tenant      TEXT NOT NULL,        -- '' is the base set that every tenant sees
    kind        TEXT NOT NULL,        -- task, match or crawler
    id          TEXT NOT NULL,        -- the Id, the Match glob or the crawler's name
    removed     INTEGER NOT NULL,     -- 1: the tenant deleted the base set's task of this id
    url         TEXT,
    description TEXT,
    min_polls   INTEGER,
    max_polls   INTEGER,
    scripted    INTEGER NOT NULL,     -- 1: written with Steps
    document    TEXT,                 -- a match or a crawler, as fixture JSON; these have no steps
    UNIQUE (tenant, kind, id)
);

CREATE TABLE steps (
    key              INTEGER PRIMARY KEY,
    last_key         INTEGER NOT NULL,
    task             INTEGER NOT NULL REFERENCES tasks,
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
    description      TEXT
);

CREATE TABLE attempts (
    key               INTEGER PRIMARY KEY,
    task              INTEGER NOT NULL REFERENCES tasks,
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
    crawl_delay_sec   INTEGER NOT NULL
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
