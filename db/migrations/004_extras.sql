-- Format 4. Never edit a released migration: add the next one.
--
-- `fixtures` gains the kind route, with its fixture JSON as `document`.

ALTER TABLE fixtures ADD COLUMN allowed_rules TEXT; -- those that it waives, with commas between them
ALTER TABLE steps ADD COLUMN xml_body TEXT;
ALTER TABLE steps ADD COLUMN extra TEXT;            -- fields that the contract lacks, as JSON
ALTER TABLE attempts ADD COLUMN extra TEXT;

DELETE FROM packed_steps;
CREATE TRIGGER step_edited AFTER UPDATE ON steps
BEGIN DELETE FROM packed_steps WHERE key = old.key; END;

DROP VIEW tasks;
CREATE VIEW tasks AS
SELECT key, last_key, tenant, kind, id, removed, url, description, min_polls, max_polls, scripted,
       document, source, match_url, job, parent, allowed_rules
FROM shown_fixtures WHERE kind NOT IN ('page', 'job', 'route');
