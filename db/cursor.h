/* One SQLite connection, which is for one thread at a time, and the statements that it runs. */
#ifndef DB_CURSOR_H
#define DB_CURSOR_H

#include "contract/fixture.h"
#include "util/diagnostics.h"
#include "util/text/span.h"

#include <sqlite3.h>

/* The enum name, the name in queries.sql, and the record whose fields it lists. change.c runs all
 * from DELETE_FIXTURES to DELETE_COOKIES, so keep those together. */
#define QUERIES(X)                                                                                 \
    X(BEGIN_READ, begin_read, NULL)                                                                \
    X(BEGIN_WRITE, begin_write, NULL)                                                              \
    X(COMMIT, commit, NULL)                                                                        \
    X(ROLLBACK, rollback, NULL)                                                                    \
    X(LAST_KEY, last_key, NULL)                                                                    \
    X(SIZES, sizes, NULL)                                                                          \
    X(INSERT_FIXTURE, insert_fixture, NULL)                                                        \
    X(INSERT_STEP, insert_step, &fields_of_status)                                                 \
    X(INSERT_ATTEMPT, insert_attempt, &fields_of_attempt)                                          \
    X(INSERT_HEADER, insert_header, &fields_of_header)                                             \
    X(INSERT_COOKIE, insert_cookie, &fields_of_cookie)                                             \
    X(INSERT_PACKED, insert_packed, NULL)                                                          \
    X(HIDE_RANGE, hide_range, NULL)                                                                \
    X(UNHIDE_RANGE, unhide_range, NULL)                                                            \
    X(DROP_EMPTY_RANGES, drop_empty_ranges, NULL)                                                  \
    X(RETIRE_LAST, retire_last, NULL)                                                              \
    X(RETIRE_ID, retire_id, NULL)                                                                  \
    X(FIND_ID, find_id, NULL)                                                                      \
    X(FIND_KEY, find_key, NULL)                                                                    \
    X(FIND_LAST_SOURCE, find_last_source, NULL)                                                    \
    X(SELECT_LEFTOVERS, select_leftovers, NULL)                                                    \
    X(DELETE_FIXTURES, delete_fixtures, NULL)                                                      \
    X(DELETE_STEPS, delete_steps, NULL)                                                            \
    X(DELETE_PACKED, delete_packed, NULL)                                                          \
    X(DELETE_ATTEMPTS, delete_attempts, NULL)                                                      \
    X(DELETE_HEADERS, delete_headers, NULL)                                                        \
    X(DELETE_COOKIES, delete_cookies, NULL)                                                        \
    X(SELECT_FIXTURES, select_fixtures, NULL)                                                      \
    X(SELECT_FIXTURE_TEXTS, select_fixture_texts, NULL)                                            \
    X(SELECT_PAGE, select_page, NULL)                                                              \
    X(SELECT_PLANS, select_plans, NULL)                                                            \
    X(SELECT_STEP, select_step, &fields_of_status)                                                 \
    X(SELECT_STEP_TEXTS, select_step_texts, NULL)                                                  \
    X(SELECT_PACKED, select_packed, NULL)                                                          \
    X(SELECT_ATTEMPTS, select_attempts, &fields_of_attempt)                                        \
    X(SELECT_HEADERS, select_headers, &fields_of_header)                                           \
    X(SELECT_COOKIES, select_cookies, &fields_of_cookie)

#define AS_ENUM(upper, lower, type) QUERY_##upper,
enum query { QUERIES(AS_ENUM) QUERY_COUNT };
#undef AS_ENUM

struct db_connection {
    sqlite3 *sqlite;
    const char *name;                      /* of the database, for messages */
    sqlite3_stmt *statements[QUERY_COUNT]; /* prepared on first use */
};

/* db_close must follow, whatever this returns. `path` may be a URI; `name` is borrowed. */
bool db_open(struct db_connection *db, const char *path, const char *name, bool to_write,
             struct diagnostics *diag);
void db_close(struct db_connection *db);

/* These two give SQLite's result, and do not wait for another connection. */
int db_run_at_once(struct db_connection *db, const char *sql);
int db_checkpoint_at_once(struct db_connection *db);

/* Runs BEGIN_READ or BEGIN_WRITE. */
bool db_begin(struct db_connection *db, enum query begin, struct diagnostics *diag);
bool db_in_transaction(const struct db_connection *db);
/* Does nothing if no transaction is open. */
void db_roll_back(struct db_connection *db);

/* Each of these reports an error and is false. The first reports SQLite's last one. */
bool db_fail(const struct db_connection *db, struct diagnostics *diag);
bool db_fail_damaged(const struct db_connection *db, const char *detail, struct diagnostics *diag);
bool db_fail_read_only(const struct db_connection *db, struct diagnostics *diag);

/* A statement that is running: bind its parameters, then read its columns, each from left to right.
 * A cursor that has failed ignores every call, so only cursor_close needs checking. */
struct cursor {
    struct db_connection *db;
    struct diagnostics *diag;
    sqlite3_stmt *statement;
    int next; /* parameter or column */
    bool failed;
};

struct cursor cursor_open(struct db_connection *db, enum query query, struct diagnostics *diag);
/* These two also bind the first parameters. */
struct cursor cursor_at(struct db_connection *db, enum query query, int64_t key,
                        struct diagnostics *diag);
struct cursor cursor_over(struct db_connection *db, enum query query, int64_t first, int64_t last,
                          struct diagnostics *diag);
bool cursor_close(struct cursor *cursor);
/* Runs a statement that has no rows, and closes the cursor. */
bool cursor_run(struct cursor *cursor);

/* Text and bytes must outlive the cursor. */
void cursor_bind_null(struct cursor *cursor);
void cursor_bind_int(struct cursor *cursor, int64_t value);
/* NOT_SET is NULL. */
void cursor_bind_count(struct cursor *cursor, int64_t value);
void cursor_bind_real(struct cursor *cursor, double value);
void cursor_bind_text(struct cursor *cursor, const char *text);
void cursor_bind_bytes(struct cursor *cursor, const struct buffer *bytes);
/* The query's {values}; a list as its length. */
void cursor_bind_fields(struct cursor *cursor, const struct record_type *type, const void *record);

/* True while there is a row. */
bool cursor_next(struct cursor *cursor);
int64_t cursor_int(struct cursor *cursor);
/* NULL is NOT_SET. */
int32_t cursor_count(struct cursor *cursor);
double cursor_real(struct cursor *cursor);
/* Copied into `arena` or, if that is NULL, valid until the next row. */
const char *cursor_text(struct cursor *cursor, struct arena *arena);
/* Copied into `arena`; empty without memory. */
struct span cursor_bytes(struct cursor *cursor, struct arena *arena);
/* The query's {columns}. A list that is not null comes back empty, with a NULL slot for each item
 * that was stored, and then one slot that is not NULL. */
void cursor_fields(struct cursor *cursor, const struct record_type *type, void *record,
                   struct arena *arena, size_t max_items);

/* Fails the cursor because the rows are not ones that we wrote. */
void cursor_fail_damaged(struct cursor *cursor, const char *detail);
void cursor_fail_no_memory(struct cursor *cursor);

#endif
