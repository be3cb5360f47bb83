-- Every statement that the store runs, found by its name. In one that is about a record of the
-- contract, {columns} and {values} stand for those of its fields that the statement does not name
-- itself, each with a comma before it.

-- name: begin_read
BEGIN;
-- name: begin_write
BEGIN IMMEDIATE;
-- name: commit
COMMIT;
-- name: rollback
ROLLBACK;

-- name: last_key
SELECT max(coalesce((SELECT last_key FROM fixtures ORDER BY key DESC LIMIT 1), 0),
           coalesce((SELECT max(last_key) FROM hidden_ranges), 0));
-- name: sizes
SELECT page_count * page_size, (page_count - freelist_count) * page_size
FROM pragma_page_count, pragma_freelist_count, pragma_page_size;

-- name: insert_fixture
INSERT INTO fixtures (key, last_key, tenant, kind, id, removed, retired, scripted, min_polls,
                      max_polls, allowed_rules, source, page_response, job, parent, url,
                      match_url, description, document)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?,
        CASE WHEN ?20 IS NULL THEN ?19 ELSE json_set(?19, '$.Content', ?20) END);
-- name: insert_step
INSERT INTO steps (key, last_key, task, position, state, http_code, drop_kind, polls, seconds,
                   delay_ms, cut_after_bytes, intermed_results, body, xml_body, content,
                   description{columns})
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?{values});
-- name: insert_attempt
INSERT INTO attempts (key, task, step, position, is_result{columns}) VALUES (?, ?, ?, ?, ?{values});
-- name: insert_header
INSERT INTO headers (key, owner, side, position, name, value{columns})
VALUES (?, ?, ?, ?, ?, ?{values});
-- name: insert_cookie
INSERT INTO cookies (key, owner, side{columns}) VALUES (?, ?, ?{values});
-- name: insert_packed
INSERT INTO packed_steps (key, attempts) VALUES (?, ?);

-- name: hide_range
INSERT OR REPLACE INTO hidden_ranges (tenant, first_key, last_key) VALUES (?, ?, ?);
-- name: unhide_range
DELETE FROM hidden_ranges WHERE tenant = ? AND first_key = ?;
-- name: drop_empty_ranges
DELETE FROM hidden_ranges AS hidden
WHERE NOT EXISTS (SELECT 1 FROM fixtures WHERE tenant = hidden.tenant
                                           AND key BETWEEN hidden.first_key AND hidden.last_key);
-- name: retire_last
UPDATE fixtures SET retired = 1
WHERE key = (SELECT max(key) FROM fixtures WHERE key BETWEEN ? AND ?) AND NOT retired;
-- name: retire_id
UPDATE fixtures SET retired = 1 WHERE tenant = ? AND kind = ? AND id = ? AND NOT retired;

-- name: find_id
SELECT key, last_key FROM fixtures WHERE tenant = ? AND kind = ? AND id = ? AND NOT retired;
-- name: find_key
SELECT 1 FROM fixtures WHERE key = ?;
-- name: find_last_source
SELECT key, last_key FROM fixtures
WHERE key = (SELECT max(source) FROM fixtures WHERE source BETWEEN ? AND ?);
-- name: select_leftovers
SELECT key, last_key FROM fixtures AS old
WHERE NOT EXISTS (SELECT 1 FROM shown_fixtures WHERE key = old.key) ORDER BY key DESC;

-- name: delete_fixtures
DELETE FROM fixtures WHERE key BETWEEN ? AND ?;
-- name: delete_steps
DELETE FROM steps WHERE key BETWEEN ? AND ?;
-- name: delete_packed
DELETE FROM packed_steps WHERE key BETWEEN ? AND ?;
-- name: delete_attempts
DELETE FROM attempts WHERE key BETWEEN ? AND ?;
-- name: delete_headers
DELETE FROM headers WHERE key BETWEEN ? AND ?;
-- name: delete_cookies
DELETE FROM cookies WHERE key BETWEEN ? AND ?;

-- name: select_fixtures
SELECT key, last_key, tenant, kind, id, removed, retired, scripted, min_polls, max_polls,
       allowed_rules, source, page_response, job, parent, url, match_url,
       CASE WHEN kind NOT IN ('task', 'page') THEN document END,
       EXISTS (SELECT 1 FROM fixtures WHERE source = listed.key)
FROM unhidden_fixtures AS listed
WHERE NOT retired OR EXISTS (SELECT 1 FROM fixtures WHERE source = listed.key) ORDER BY key;
-- name: select_fixture_texts
SELECT description, document FROM fixtures WHERE key = ?;
-- SQLite takes a page's Content out of its document several times as fast as Jansson parses it.
-- A null stays in its place.
-- name: select_page
SELECT description, json_replace(document, '$.Content', NULL), json_extract(document, '$.Content')
FROM fixtures WHERE key = ?;
-- name: select_plans
SELECT key, last_key, state, http_code, drop_kind, polls, seconds, delay_ms, cut_after_bytes,
       coalesce(length(body), 0) + coalesce(length(xml_body), 0) + coalesce(length(extra), 0) +
       coalesce((SELECT length(attempts) FROM packed_steps WHERE key = steps.key),
                (last_key - key) * 64)
FROM steps WHERE key BETWEEN ? AND ? ORDER BY key;
-- name: select_step
SELECT intermed_results, body, xml_body{columns} FROM steps WHERE key = ?;
-- name: select_step_texts
SELECT content, description FROM steps WHERE key = ?;
-- name: select_packed
SELECT attempts FROM packed_steps WHERE key = ?;
-- name: select_attempts
SELECT key, is_result{columns} FROM attempts WHERE key BETWEEN ? AND ? ORDER BY key;
-- name: select_headers
SELECT owner, side = 'request', position, name, value{columns}
FROM headers WHERE key BETWEEN ? AND ? ORDER BY key;
-- name: select_cookies
SELECT owner, side = 'request'{columns} FROM cookies WHERE key BETWEEN ? AND ? ORDER BY key;
