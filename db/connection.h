/* One SQLite connection, with its prepared statements. It is for one thread at a time. */
#ifndef DB_CONNECTION_H
#define DB_CONNECTION_H

#include "contract/fields.h"
#include "util/diagnostics.h"

#include <sqlite3.h>

/* The enum name, the name in queries.sql, and the record whose fields it lists. discard.c runs all
 * from DELETE_STEPS to DELETE_COOKIES, so keep those together. */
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
    X(SELECT_HIDDEN_RANGE, select_hidden_range, NULL)                                              \
    X(RETIRE_KEY, retire_key, NULL)                                                                \
    X(RETIRE_ID, retire_id, NULL)                                                                  \
    X(FIND_ID, find_id, NULL)                                                                      \
    X(FIND_KEY, find_key, NULL)                                                                    \
    X(SELECT_RANGE, select_range, NULL)                                                            \
    X(SELECT_LEFTOVERS, select_leftovers, NULL)                                                    \
    X(DELETE_FIXTURES, delete_fixtures, NULL)                                                      \
    X(DELETE_STEPS, delete_steps, NULL)                                                            \
    X(DELETE_PACKED, delete_packed, NULL)                                                          \
    X(DELETE_ATTEMPTS, delete_attempts, NULL)                                                      \
    X(DELETE_HEADERS, delete_headers, NULL)                                                        \
    X(DELETE_COOKIES, delete_cookies, NULL)                                                        \
    X(SELECT_FIXTURES, select_fixtures, NULL)                                                      \
    X(SELECT_FIXTURE_TEXTS, select_fixture_texts, NULL)                                            \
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

/* NULL after an error. */
sqlite3_stmt *db_statement(struct db_connection *db, enum query query, struct diagnostics *diag);
/* The fields of a record that {columns} stands for. */
field_set db_column_fields(const struct record_type *type);

/* These two give SQLite's result, and do not wait for another connection. */
int db_run_at_once(struct db_connection *db, const char *sql);
int db_checkpoint_at_once(struct db_connection *db);

bool db_in_transaction(const struct db_connection *db);
/* Does nothing if no transaction is open. */
void db_roll_back(struct db_connection *db);

/* Each of these reports an error and is false. The first reports SQLite's last one. */
bool db_fail(const struct db_connection *db, struct diagnostics *diag);
bool db_fail_damaged(const struct db_connection *db, const char *detail, struct diagnostics *diag);
bool db_fail_read_only(const struct db_connection *db, struct diagnostics *diag);

#endif
