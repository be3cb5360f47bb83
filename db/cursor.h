/* Running one statement: bind its parameters, then read its columns, each from left to right. A
 * cursor that has failed ignores every call, so only cursor_close needs checking. */
#ifndef DB_CURSOR_H
#define DB_CURSOR_H

#include "contract/fixture.h"
#include "db/connection.h"
#include "util/text/span.h"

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
/* Runs BEGIN_READ or BEGIN_WRITE. */
bool cursor_begin_transaction(struct db_connection *db, enum query begin, struct diagnostics *diag);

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
