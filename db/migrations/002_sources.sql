-- Format 2. Never edit a released migration: add the next one.
--
-- The table of tasks becomes `fixtures`, which may also hold rows that nobody sees: sources that
-- started tasks still refer to, and the rows of a change or a reset that is under way. The view
-- `tasks` leaves those out.

CREATE TABLE new_fixtures (
    key         INTEGER PRIMARY KEY,  -- ascends in load order; of two with one id, the later counts
    last_key    INTEGER NOT NULL,
    tenant      TEXT NOT NULL,        -- '' is the base set that every tenant sees
    kind        TEXT NOT NULL,        -- task, match or crawler; another kind needs no new table
    id          TEXT NOT NULL,        -- the Id, the Match glob or the crawler's name
    removed     INTEGER NOT NULL,     -- 1: the tenant deleted the base set's task of this id
    retired     INTEGER NOT NULL DEFAULT 0, -- 1: not shown, and kept only while it is a source
    scripted    INTEGER NOT NULL,     -- 1: written with Steps
    min_polls   INTEGER,
    max_polls   INTEGER,
    source      INTEGER REFERENCES fixtures, -- of a started task, which has no steps of its own
    job         TEXT,                 -- the name of the job that started it
    parent      TEXT,                 -- the id of the task whose page linked to it
    url         TEXT,
    match_url   TEXT,                 -- what its Match's Attempts are worked out for, if not url
    description TEXT,
    document    TEXT                  -- a match or a crawler, as fixture JSON; these have no steps
);
INSERT INTO new_fixtures (key, last_key, tenant, kind, id, removed, scripted, min_polls, max_polls,
                          url, description, document)
SELECT key, last_key, tenant, kind, id, removed, scripted, min_polls, max_polls, url, description,
       document
FROM tasks;

-- Renaming the old table first makes the other tables refer to `fixtures`.
ALTER TABLE tasks RENAME TO fixtures;
DROP TABLE fixtures;
PRAGMA legacy_alter_table = ON; -- else a user's own view on the dropped table would stop this
ALTER TABLE new_fixtures RENAME TO fixtures;
PRAGMA legacy_alter_table = OFF;

CREATE INDEX fixtures_by_id ON fixtures (tenant, kind, id) WHERE NOT retired;
CREATE INDEX fixtures_by_tenant ON fixtures (tenant);
CREATE INDEX fixtures_by_source ON fixtures (source) WHERE source IS NOT NULL;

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

CREATE VIEW tasks AS
SELECT key, last_key, tenant, kind, id, removed, url, description, min_polls, max_polls, scripted,
       document, source, match_url, job, parent
FROM unhidden_fixtures AS shown
WHERE NOT retired
  AND NOT EXISTS (SELECT 1 FROM unhidden_fixtures AS later
                  WHERE NOT later.retired AND later.tenant = shown.tenant
                    AND later.kind = shown.kind AND later.id = shown.id AND later.key > shown.key);
