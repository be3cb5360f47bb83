-- Format 3. Never edit a released migration: add the next one.
--
-- `fixtures` gains the kinds page and job, each with its fixture JSON as `document`. A task that the
-- reference downloader worked out has steps of its own, and its `source` is the page that it got.

ALTER TABLE fixtures ADD COLUMN page_response INTEGER; -- which of that page's responses, from 0
ALTER TABLE fixtures ADD COLUMN cookies TEXT;          -- those that it inherited, as JSON

DROP VIEW tasks;

CREATE VIEW shown_fixtures AS
SELECT * FROM unhidden_fixtures AS shown
WHERE NOT retired
  AND NOT EXISTS (SELECT 1 FROM unhidden_fixtures AS later
                  WHERE NOT later.retired AND later.tenant = shown.tenant
                    AND later.kind = shown.kind AND later.id = shown.id AND later.key > shown.key);

CREATE VIEW tasks AS
SELECT key, last_key, tenant, kind, id, removed, url, description, min_polls, max_polls, scripted,
       document, source, match_url, job, parent
FROM shown_fixtures WHERE kind NOT IN ('page', 'job');
