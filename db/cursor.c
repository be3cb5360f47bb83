#include "db/cursor.h"

#include "contract/text/dates.h"

#include <math.h>

EMBED(queries_sql, "db/queries.sql");

enum { BUSY_TIMEOUT_MS = 2000 };

#define AS_ROW(upper, lower, type) {"-- name: " #lower "\n", type},
static const struct {
    const char *marker;
    const struct record_type *type;
} queries[] = {QUERIES(AS_ROW)};

bool db_fail_damaged(const struct db_connection *db, const char *detail, struct diagnostics *diag) {
    return FAIL_AS(diag, CAUSE_STORAGE, "%s is damaged: %s", db->name, detail);
}

bool db_fail_read_only(const struct db_connection *db, struct diagnostics *diag) {
    return FAIL_AS(diag, CAUSE_STORAGE, "%s is read-only, so nothing was changed", db->name);
}

bool db_fail(const struct db_connection *db, struct diagnostics *diag) {
    int code = sqlite3_errcode(db->sqlite) & 0xFF;
    int system_error = sqlite3_system_errno(db->sqlite);
    const char *message = sqlite3_errmsg(db->sqlite);
    if (code == SQLITE_NOMEM)
        return FAIL_NO_MEMORY(diag);
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        return db_fail_damaged(db, message, diag);
    if (code == SQLITE_READONLY)
        return db_fail_read_only(db, diag);
    if (code == SQLITE_FULL)
        return FAIL_AS(diag, CAUSE_STORAGE,
                       "%s: %s; free some disk space; even deleting data needs up to 1 MiB",
                       db->name, message);
    if (code == SQLITE_BUSY)
        return FAIL_AS(diag, CAUSE_STORAGE, "%s: %s; another program has a transaction open on it",
                       db->name, message);
    if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && system_error)
        return FAIL_AS(diag, CAUSE_STORAGE, "%s: %s (%s)", db->name, message,
                       strerror(system_error));
    return FAIL_AS(diag, CAUSE_STORAGE, "%s: %s", db->name, message);
}

bool db_open(struct db_connection *db, const char *path, const char *name, bool to_write,
             struct diagnostics *diag) {
    *db = (struct db_connection){.name = name};
    int access = to_write ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY;
    if (sqlite3_open_v2(path, &db->sqlite, access | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_URI, NULL) !=
        SQLITE_OK)
        return db_fail(db, diag);
    sqlite3_busy_timeout(db->sqlite, BUSY_TIMEOUT_MS);
    return true;
}

void db_close(struct db_connection *db) {
    for (size_t i = 0; i < QUERY_COUNT; i++)
        sqlite3_finalize(db->statements[i]);
    sqlite3_close(db->sqlite);
    *db = (struct db_connection){0};
}

/* The fields of a record that {columns} stands for. */
static field_set column_fields(const struct record_type *type) {
    if (type == &fields_of_status)
        return STATUS_DETAILS & ~STATUS_HISTORY;
    if (type == &fields_of_header)
        return ~(HEADER_FIELD(name) | HEADER_FIELD(values));
    return ALL_FIELDS;
}

static void write_field_list(struct buffer *sql, const struct record_type *type, bool as_columns) {
    field_set fields = column_fields(type);
    for (size_t i = 0; i < type->count; i++)
        if (field_set_has(fields, i))
            buffer_format(sql, ", %s", as_columns ? type->fields[i].column : "?");
}

static void write_sql(struct buffer *sql, enum query query) {
    const char *text = strstr(queries_sql, queries[query].marker);
    for (;;) {
        size_t plain = strcspn(text, "{;");
        buffer_append(sql, text, plain);
        text += plain;
        if (*text != '{')
            return;
        bool as_columns = strncmp(text, "{columns}", strlen("{columns}")) == 0;
        write_field_list(sql, queries[query].type, as_columns);
        text += strcspn(text, "}") + 1;
    }
}

/* NULL after an error. */
static sqlite3_stmt *prepare(struct db_connection *db, enum query query, struct diagnostics *diag) {
    sqlite3_stmt **statement = &db->statements[query];
    if (*statement)
        return *statement;
    struct buffer sql = {0};
    write_sql(&sql, query);
    if (sql.failed)
        FAIL_NO_MEMORY(diag);
    else if (sqlite3_prepare_v3(db->sqlite, buffer_text(&sql), -1, SQLITE_PREPARE_PERSISTENT,
                                statement, NULL) != SQLITE_OK)
        db_fail(db, diag);
    buffer_free(&sql);
    return *statement;
}

int db_run_at_once(struct db_connection *db, const char *sql) {
    sqlite3_busy_timeout(db->sqlite, 0);
    int result = sqlite3_exec(db->sqlite, sql, NULL, NULL, NULL);
    sqlite3_busy_timeout(db->sqlite, BUSY_TIMEOUT_MS);
    return result;
}

int db_checkpoint_at_once(struct db_connection *db) {
    sqlite3_busy_timeout(db->sqlite, 0);
    int result =
        sqlite3_wal_checkpoint_v2(db->sqlite, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    sqlite3_busy_timeout(db->sqlite, BUSY_TIMEOUT_MS);
    return result;
}

bool db_in_transaction(const struct db_connection *db) {
    return db->sqlite && !sqlite3_get_autocommit(db->sqlite);
}

/* Whoever begins a transaction prepares ROLLBACK first, so that this needs no memory. */
void db_roll_back(struct db_connection *db) {
    if (!db_in_transaction(db))
        return;
    sqlite3_step(db->statements[QUERY_ROLLBACK]);
    sqlite3_reset(db->statements[QUERY_ROLLBACK]);
    if (db_in_transaction(db))
        sqlite3_exec(db->sqlite, "ROLLBACK", NULL, NULL, NULL);
}

static void check(struct cursor *cursor, int result) {
    if (result == SQLITE_OK)
        return;
    db_fail(cursor->db, cursor->diag);
    cursor->failed = true;
}

void cursor_fail_damaged(struct cursor *cursor, const char *detail) {
    if (!cursor->failed)
        db_fail_damaged(cursor->db, detail, cursor->diag);
    cursor->failed = true;
}

void cursor_fail_no_memory(struct cursor *cursor) {
    if (!cursor->failed)
        FAIL_NO_MEMORY(cursor->diag);
    cursor->failed = true;
}

struct cursor cursor_open(struct db_connection *db, enum query query, struct diagnostics *diag) {
    sqlite3_stmt *statement = prepare(db, query, diag);
    return (struct cursor){db, diag, statement, .next = 1, .failed = !statement};
}

struct cursor cursor_at(struct db_connection *db, enum query query, int64_t key,
                        struct diagnostics *diag) {
    struct cursor cursor = cursor_open(db, query, diag);
    cursor_bind_int(&cursor, key);
    return cursor;
}

struct cursor cursor_over(struct db_connection *db, enum query query, int64_t first, int64_t last,
                          struct diagnostics *diag) {
    struct cursor cursor = cursor_at(db, query, first, diag);
    cursor_bind_int(&cursor, last);
    return cursor;
}

bool cursor_close(struct cursor *cursor) {
    sqlite3_reset(cursor->statement);
    return !cursor->failed;
}

bool cursor_run(struct cursor *cursor) {
    cursor_next(cursor);
    return cursor_close(cursor);
}

bool db_begin(struct db_connection *db, enum query begin, struct diagnostics *diag) {
    if (!prepare(db, QUERY_ROLLBACK, diag))
        return false;
    struct cursor cursor = cursor_open(db, begin, diag);
    return cursor_run(&cursor);
}

void cursor_bind_null(struct cursor *cursor) {
    if (!cursor->failed)
        check(cursor, sqlite3_bind_null(cursor->statement, cursor->next++));
}

void cursor_bind_int(struct cursor *cursor, int64_t value) {
    if (!cursor->failed)
        check(cursor, sqlite3_bind_int64(cursor->statement, cursor->next++, value));
}

void cursor_bind_count(struct cursor *cursor, int64_t value) {
    if (value == NOT_SET)
        cursor_bind_null(cursor);
    else
        cursor_bind_int(cursor, value);
}

void cursor_bind_real(struct cursor *cursor, double value) {
    if (!cursor->failed)
        check(cursor, sqlite3_bind_double(cursor->statement, cursor->next++, value));
}

void cursor_bind_text(struct cursor *cursor, const char *text) {
    if (!cursor->failed)
        check(cursor,
              sqlite3_bind_text(cursor->statement, cursor->next++, text, -1, SQLITE_STATIC));
}

void cursor_bind_bytes(struct cursor *cursor, const struct buffer *bytes) {
    if (bytes->failed)
        cursor_fail_no_memory(cursor);
    if (!cursor->failed)
        check(cursor, sqlite3_bind_blob64(cursor->statement, cursor->next++, bytes->data,
                                          bytes->size, SQLITE_STATIC));
}

static void bind_date(struct cursor *cursor, wds_date date) {
    char text[WDS_DATE_TEXT_SIZE];
    if (!cursor->failed)
        check(cursor,
              sqlite3_bind_text(cursor->statement, cursor->next++, wds_date_format(text, date), -1,
                                SQLITE_TRANSIENT)); /* NOLINT(performance-no-int-to-ptr) */
}

static void bind_field(struct cursor *cursor, const struct field *field, const void *member) {
    if (field_is_null(field, member))
        cursor_bind_null(cursor);
    else if (field->kind == FIELD_TEXT)
        cursor_bind_text(cursor, pointer_at(member));
    else if (field->kind == FIELD_BOOL)
        cursor_bind_int(cursor, *(const bool *)member);
    else if (field->kind == FIELD_REAL)
        cursor_bind_real(cursor, *(const double *)member);
    else if (field->kind == FIELD_DATE)
        bind_date(cursor, *(const wds_date *)member);
    else if (field->kind == FIELD_LIST)
        cursor_bind_int(cursor, (int64_t)list_at(member).count);
    else
        cursor_bind_int(cursor, *(const int32_t *)member);
}

void cursor_bind_fields(struct cursor *cursor, const struct record_type *type, const void *record) {
    field_set fields = column_fields(type);
    for (size_t i = 0; i < type->count; i++)
        if (field_set_has(fields, i))
            bind_field(cursor, &type->fields[i], field_in(record, &type->fields[i]));
}

bool cursor_next(struct cursor *cursor) {
    if (cursor->failed)
        return false;
    int result = sqlite3_step(cursor->statement);
    if (result != SQLITE_ROW && result != SQLITE_DONE)
        check(cursor, result);
    cursor->next = 0;
    return result == SQLITE_ROW;
}

static sqlite3_value *next_value(struct cursor *cursor) {
    return sqlite3_column_value(cursor->statement, cursor->next++);
}

int64_t cursor_int(struct cursor *cursor) { return sqlite3_value_int64(next_value(cursor)); }

int32_t cursor_count(struct cursor *cursor) {
    sqlite3_value *value = next_value(cursor);
    int count = sqlite3_value_type(value) == SQLITE_NULL ? NOT_SET : sqlite3_value_int(value);
    return count < 0 ? NOT_SET : count;
}

double cursor_real(struct cursor *cursor) {
    double value = sqlite3_value_double(next_value(cursor));
    if (!isfinite(value))
        cursor_fail_damaged(cursor, "a time is not a finite number");
    return value;
}

const char *cursor_text(struct cursor *cursor, struct arena *arena) {
    sqlite3_value *value = next_value(cursor);
    if (sqlite3_value_type(value) == SQLITE_NULL)
        return NULL;
    const char *text = (const char *)sqlite3_value_text(value);
    if (text && arena)
        text = arena_copy(arena, text, (size_t)sqlite3_value_bytes(value));
    if (!text)
        cursor_fail_no_memory(cursor);
    return text;
}

struct span cursor_bytes(struct cursor *cursor, struct arena *arena) {
    sqlite3_value *value = next_value(cursor);
    const char *bytes = sqlite3_value_blob(value);
    size_t size = (size_t)sqlite3_value_bytes(value);
    const char *copy = bytes ? arena_copy(arena, bytes, size) : NULL;
    return (struct span){copy, copy ? size : 0};
}

static struct list read_room_for_list(struct cursor *cursor, struct arena *arena,
                                      size_t max_items) {
    int32_t count = cursor_count(cursor);
    struct list list = {0};
    if (count == NOT_SET)
        return list;
    if ((size_t)count > max_items) {
        cursor_fail_damaged(cursor, "a list's count is higher than the number of its rows");
        return list;
    }
    list.items = arena_array(arena, (size_t)count + 1, sizeof(void *));
    if (list.items)
        list.items[count] = list.items; /* anything but NULL, to show where the free slots end */
    else
        cursor_fail_no_memory(cursor);
    return list;
}

static wds_date read_date(struct cursor *cursor, const struct field *field) {
    const char *text = cursor_text(cursor, NULL);
    wds_date date = WDS_NO_DATE;
    bool is_valid = text ? date_parse(&date, span_of(text)) : field_can_be_null(field);
    if (!is_valid)
        cursor_fail_damaged(cursor, "a date cannot be read");
    return date;
}

static void read_field(struct cursor *cursor, const struct field *field, void *member,
                       struct arena *arena, size_t max_items) {
    if (field->kind == FIELD_TEXT) {
        *(const char **)member = cursor_text(cursor, arena);
        if (field_is_null(field, member) && !field_can_be_null(field))
            cursor_fail_damaged(cursor, "a required text is NULL");
    } else if (field->kind == FIELD_BOOL) {
        *(bool *)member = cursor_int(cursor) != 0;
    } else if (field->kind == FIELD_REAL) {
        *(double *)member = cursor_real(cursor);
    } else if (field->kind == FIELD_DATE) {
        *(wds_date *)member = read_date(cursor, field);
    } else if (field->kind == FIELD_LIST) {
        *(struct list *)member = read_room_for_list(cursor, arena, max_items);
    } else {
        *(int32_t *)member = (int32_t)cursor_int(cursor);
    }
}

void cursor_fields(struct cursor *cursor, const struct record_type *type, void *record,
                   struct arena *arena, size_t max_items) {
    field_set fields = column_fields(type);
    for (size_t i = 0; i < type->count; i++) {
        const struct field *field = &type->fields[i];
        if (field_set_has(fields, i))
            read_field(cursor, field, (char *)record + field->offset, arena, max_items);
    }
}
