/* The inside of a store, shared by the files of this folder. */
#ifndef DB_CONNECTION_H
#define DB_CONNECTION_H

#include "db/file_guard.h"
#include "db/store.h"
#include "util/text/span.h"

#include <sqlite3.h>

/* The enum name, the name in queries.sql, and the record whose fields it lists. */
#define QUERIES(X)                                                                                 \
    X(BEGIN_READ, begin_read, NULL)                                                                \
    X(BEGIN_WRITE, begin_write, NULL)                                                              \
    X(COMMIT, commit, NULL)                                                                        \
    X(ROLLBACK, rollback, NULL)                                                                    \
    X(LAST_KEY, last_key, NULL)                                                                    \
    X(FIND_TASK, find_task, NULL)                                                                  \
    X(FIND_ANY_TASK, find_any_task, NULL)                                                          \
    X(INSERT_TASK, insert_task, NULL)                                                              \
    X(INSERT_STEP, insert_step, NULL)                                                              \
    X(INSERT_ATTEMPT, insert_attempt, &fields_of_attempt)                                          \
    X(INSERT_HEADER, insert_header, NULL)                                                          \
    X(INSERT_COOKIE, insert_cookie, &fields_of_cookie)                                             \
    X(INSERT_PACKED, insert_packed, NULL)                                                          \
    X(DELETE_TASKS, delete_tasks, NULL)                                                            \
    X(DELETE_STEPS, delete_steps, NULL)                                                            \
    X(DELETE_PACKED, delete_packed, NULL)                                                          \
    X(DELETE_ATTEMPTS, delete_attempts, NULL)                                                      \
    X(DELETE_HEADERS, delete_headers, NULL)                                                        \
    X(DELETE_COOKIES, delete_cookies, NULL)                                                        \
    X(SELECT_TASKS, select_tasks, NULL)                                                            \
    X(SELECT_TASK_TEXTS, select_task_texts, NULL)                                                  \
    X(SELECT_STEPS, select_steps, NULL)                                                            \
    X(SELECT_STEP_TEXTS, select_step_texts, NULL)                                                  \
    X(SELECT_PACKED, select_packed, NULL)                                                          \
    X(SELECT_ATTEMPTS, select_attempts, &fields_of_attempt)                                        \
    X(SELECT_HEADERS, select_headers, NULL)                                                        \
    X(SELECT_COOKIES, select_cookies, &fields_of_cookie)

#define AS_ENUM(upper, lower, type) QUERY_##upper,
enum query { QUERIES(AS_ENUM) QUERY_COUNT };
#undef AS_ENUM

struct store {
    sqlite3 *db;
    sqlite3_stmt *statements[QUERY_COUNT]; /* prepared on first use */
    struct file_guard file;
    enum store_mode mode;
    bool accepted, has_committed;
    int64_t last_key;
};

/* Reports SQLite's last error, and is false. */
bool store_failed(struct store *store, struct diagnostics *diag);
bool store_damaged(struct store *store, const char *detail, struct diagnostics *diag);

/* Opens a read transaction unless one is open. It stays open until the next write, since nobody
 * else writes, and taking the file's lock anew would cost each read two system calls. */
bool keep_reading(struct store *store, struct diagnostics *diag);

/* The statement, reset, with its parameters in use from `next` and its columns from 0. */
struct cursor {
    struct store *store;
    struct diagnostics *diag;
    sqlite3_stmt *statement;
    int next;
    bool failed;
};

/* A cursor that failed ignores every call, so only cursor_close needs checking. Text that is
 * bound must outlive the cursor. */
struct cursor cursor_open(struct store *store, enum query query, struct diagnostics *diag);
/* As cursor_open, with a range of keys bound. */
struct cursor cursor_over(struct store *store, enum query query, int64_t first, int64_t last,
                          struct diagnostics *diag);
void bind_null(struct cursor *cursor);
void bind_int(struct cursor *cursor, int64_t value);
/* NOT_SET is NULL. */
void bind_count(struct cursor *cursor, int64_t value);
void bind_real(struct cursor *cursor, double value);
void bind_text(struct cursor *cursor, const char *text);
void bind_bytes(struct cursor *cursor, const struct buffer *bytes);
/* Each field of a record; a list as its length. */
void bind_fields(struct cursor *cursor, const struct record_type *type, const void *record);

/* True while there is a row. The take_ functions read its columns from left to right. */
bool cursor_next(struct cursor *cursor);
int64_t take_int(struct cursor *cursor);
int32_t take_count(struct cursor *cursor);
double take_real(struct cursor *cursor);
/* Copied into `arena` or, if that is NULL, valid until the next row. */
const char *take_text(struct cursor *cursor, struct arena *arena);
/* Copied into `arena`; empty without memory. */
struct span take_bytes(struct cursor *cursor, struct arena *arena);
/* A list that is not null comes back empty, with NULL slots for as many items as were
 * stored, and then one slot that is not NULL. */
void take_fields(struct cursor *cursor, const struct record_type *type, void *record,
                 struct arena *arena, size_t most_items);
/* Fails the cursor because the rows are not ones that we wrote. */
void cursor_damaged(struct cursor *cursor, const char *detail);
void cursor_no_memory(struct cursor *cursor);

bool cursor_close(struct cursor *cursor);
/* Runs a statement that has no rows, and closes the cursor. */
bool cursor_run(struct cursor *cursor);

#endif
