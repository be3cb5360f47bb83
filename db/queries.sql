-- Every statement that the store runs, found by its name. In one that is about a record of the
-- contract, {columns} and {values} stand for that record's fields, in the order of its table.

-- name: begin_read
BEGIN;
-- name: begin_write
BEGIN IMMEDIATE;
-- name: commit
COMMIT;
-- name: rollback
ROLLBACK;

-- name: last_key
SELECT last_key FROM tasks ORDER BY key DESC LIMIT 1;
-- name: find_task
SELECT key, last_key FROM tasks WHERE tenant = ? AND kind = ? AND id = ?;
-- name: find_any_task
SELECT key, last_key FROM tasks WHERE tenant = ? LIMIT 1;

-- name: insert_task
INSERT INTO tasks (key, last_key, tenant, kind, id, removed, url, description, min_polls,
                   max_polls, scripted, document)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?);
-- name: insert_step
INSERT INTO steps (key, last_key, task, position, state, http_code, drop_kind, polls, seconds,
                   delay_ms, cut_after_bytes, intermed_results, body, content, description)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?);
-- name: insert_attempt
INSERT INTO attempts (key, task, step, position, is_result, {columns})
VALUES (?, ?, ?, ?, ?, {values});
-- name: insert_header
INSERT INTO headers (key, owner, side, position, name, value) VALUES (?, ?, ?, ?, ?, ?);
-- name: insert_cookie
INSERT INTO cookies (key, owner, side, {columns}) VALUES (?, ?, ?, {values});

-- name: insert_packed
INSERT INTO packed_steps (key, attempts) VALUES (?, ?);

-- name: delete_tasks
DELETE FROM tasks WHERE key BETWEEN ? AND ?;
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

-- name: select_tasks
SELECT key, last_key, tenant, kind, id, removed, url, min_polls, max_polls, scripted
FROM tasks ORDER BY key;
-- name: select_task_texts
SELECT description, document FROM tasks WHERE key = ?;
-- name: select_steps
SELECT key, last_key, state, http_code, drop_kind, polls, seconds, delay_ms, cut_after_bytes,
       intermed_results
FROM steps WHERE key BETWEEN ? AND ? ORDER BY key;
-- name: select_step_texts
SELECT body, content, description FROM steps WHERE key = ?;
-- name: select_packed
SELECT attempts FROM packed_steps WHERE key = ?;
-- name: select_attempts
SELECT key, is_result, {columns} FROM attempts WHERE key BETWEEN ? AND ? ORDER BY key;
-- name: select_headers
SELECT owner, side = 'request', position, name, value
FROM headers WHERE key BETWEEN ? AND ? ORDER BY key;
-- name: select_cookies
SELECT owner, side = 'request', {columns} FROM cookies WHERE key BETWEEN ? AND ? ORDER BY key;
