#include "db/connection.h"

#include "contract/text/dates.h"
#include "util/buffer.h"

#include <math.h>

EMBED(queries_sql, "db/queries.sql");

#define AS_ROW(upper, lower, type) {"-- name: " #lower "\n", type},
static const struct {
    const char *marker;
    const struct record_type *type;
} queries[] = {QUERIES(AS_ROW)};

static const char *name_of(const struct store *store) {
    return store->file.name ? store->file.name : "the in-memory database";
}

bool store_damaged(struct store *store, const char *detail, struct diagnostics *diag) {
    return FAIL_AS(diag, CAUSE_STORAGE, "%s is damaged: %s", name_of(store), detail);
}

bool store_failed(struct store *store, struct diagnostics *diag) {
    int code = sqlite3_errcode(store->db) & 0xFF, system_error = sqlite3_system_errno(store->db);
    if (code == SQLITE_NOMEM)
        return FAIL_NO_MEMORY(diag);
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        return store_damaged(store, sqlite3_errmsg(store->db), diag);
    if (code == SQLITE_READONLY)
        return FAIL_AS(diag, CAUSE_STORAGE, "%s is read-only, so nothing was changed",
                       name_of(store));
    if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && system_error)
        return FAIL_AS(diag, CAUSE_STORAGE, "%s: %s (%s)", name_of(store),
                       sqlite3_errmsg(store->db), strerror(system_error));
    return FAIL_AS(diag, CAUSE_STORAGE, "%s: %s", name_of(store), sqlite3_errmsg(store->db));
}

static void write_sql(struct buffer *sql, enum query query) {
    const struct record_type *type = queries[query].type;
    const char *text = strstr(queries_sql, queries[query].marker);
    for (;;) {
        size_t plain = strcspn(text, "{;");
        buffer_append(sql, text, plain);
        text += plain;
        if (*text != '{')
            return;
        for (size_t i = 0; i < type->count; i++)
            buffer_format(sql, "%s%s", i ? ", " : "",
                          text[1] == 'c' ? type->fields[i].column : "?");
        text += strcspn(text, "}") + 1;
    }
}

static void check(struct cursor *cursor, int result) {
    if (result != SQLITE_OK && !cursor->failed)
        cursor->failed = !store_failed(cursor->store, cursor->diag);
}

void cursor_damaged(struct cursor *cursor, const char *detail) {
    if (!cursor->failed)
        cursor->failed = !store_damaged(cursor->store, detail, cursor->diag);
}

void cursor_no_memory(struct cursor *cursor) {
    if (!cursor->failed)
        cursor->failed = !FAIL_NO_MEMORY(cursor->diag);
}

struct cursor cursor_open(struct store *store, enum query query, struct diagnostics *diag) {
    struct cursor cursor = {store, diag, store->statements[query], 1, false};
    if (cursor.statement)
        return cursor;
    struct buffer sql = {0};
    write_sql(&sql, query);
    if (sql.failed)
        cursor_no_memory(&cursor);
    else
        check(&cursor, sqlite3_prepare_v3(store->db, buffer_text(&sql), -1,
                                          SQLITE_PREPARE_PERSISTENT, &cursor.statement, NULL));
    buffer_free(&sql);
    store->statements[query] = cursor.statement;
    return cursor;
}

struct cursor cursor_over(struct store *store, enum query query, int64_t first, int64_t last,
                          struct diagnostics *diag) {
    struct cursor cursor = cursor_open(store, query, diag);
    bind_int(&cursor, first);
    bind_int(&cursor, last);
    return cursor;
}

void bind_null(struct cursor *cursor) {
    if (!cursor->failed)
        check(cursor, sqlite3_bind_null(cursor->statement, cursor->next++));
}

void bind_int(struct cursor *cursor, int64_t value) {
    if (!cursor->failed)
        check(cursor, sqlite3_bind_int64(cursor->statement, cursor->next++, value));
}

void bind_count(struct cursor *cursor, int64_t value) {
    if (value == NOT_SET)
        bind_null(cursor);
    else
        bind_int(cursor, value);
}

void bind_real(struct cursor *cursor, double value) {
    if (!cursor->failed)
        check(cursor, sqlite3_bind_double(cursor->statement, cursor->next++, value));
}

void bind_text(struct cursor *cursor, const char *text) {
    if (!cursor->failed)
        check(cursor,
              sqlite3_bind_text(cursor->statement, cursor->next++, text, -1, SQLITE_STATIC));
}

void bind_bytes(struct cursor *cursor, const struct buffer *bytes) {
    if (bytes->failed)
        cursor_no_memory(cursor);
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

void bind_fields(struct cursor *cursor, const struct record_type *type, const void *record) {
    for (const struct field *field = type->fields; field < type->fields + type->count; field++) {
        const void *member = field_in(record, field);
        if (field_is_null(field, member))
            bind_null(cursor);
        else if (field->kind == FIELD_TEXT)
            bind_text(cursor, pointer_at(member));
        else if (field->kind == FIELD_BOOL)
            bind_int(cursor, *(const bool *)member);
        else if (field->kind == FIELD_REAL)
            bind_real(cursor, *(const double *)member);
        else if (field->kind == FIELD_DATE)
            bind_date(cursor, *(const wds_date *)member);
        else if (field->kind == FIELD_LIST)
            bind_int(cursor, (int64_t)list_at(member).count);
        else
            bind_int(cursor, *(const int32_t *)member);
    }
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

static sqlite3_value *take_value(struct cursor *cursor) {
    return sqlite3_column_value(cursor->statement, cursor->next++);
}

int64_t take_int(struct cursor *cursor) { return sqlite3_value_int64(take_value(cursor)); }

int32_t take_count(struct cursor *cursor) {
    sqlite3_value *value = take_value(cursor);
    int count = sqlite3_value_type(value) == SQLITE_NULL ? NOT_SET : sqlite3_value_int(value);
    return count < 0 ? NOT_SET : count;
}

double take_real(struct cursor *cursor) {
    double value = sqlite3_value_double(take_value(cursor));
    if (!isfinite(value))
        cursor_damaged(cursor, "a time is not a finite number");
    return value;
}

const char *take_text(struct cursor *cursor, struct arena *arena) {
    sqlite3_value *value = take_value(cursor);
    if (sqlite3_value_type(value) == SQLITE_NULL)
        return NULL;
    const char *text = (const char *)sqlite3_value_text(value);
    if (text && arena)
        text = arena_copy(arena, text, (size_t)sqlite3_value_bytes(value));
    if (!text)
        cursor_no_memory(cursor);
    return text;
}

struct span take_bytes(struct cursor *cursor, struct arena *arena) {
    sqlite3_value *value = take_value(cursor);
    const char *bytes = sqlite3_value_blob(value);
    size_t size = (size_t)sqlite3_value_bytes(value);
    const char *copy = bytes ? arena_copy(arena, bytes, size) : NULL;
    return (struct span){copy, copy ? size : 0};
}

static void take_list(struct cursor *cursor, void *member, struct arena *arena, size_t most_items) {
    int32_t count = take_count(cursor);
    struct list list = {0};
    if (count != NOT_SET && (size_t)count > most_items)
        cursor_damaged(cursor, "a list is longer than its rows");
    else if (count != NOT_SET &&
             !(list.items = arena_array(arena, (size_t)count + 1, sizeof(void *))))
        cursor_no_memory(cursor);
    else if (count != NOT_SET)
        list.items[count] = list.items; /* marks the end of the room */
    memcpy(member, &list, sizeof list);
}

void take_fields(struct cursor *cursor, const struct record_type *type, void *record,
                 struct arena *arena, size_t most_items) {
    for (const struct field *field = type->fields; field < type->fields + type->count; field++) {
        void *member = (char *)record + field->offset;
        if (field->kind == FIELD_TEXT) {
            if (!(*(const char **)member = take_text(cursor, arena)) && (field->flags & REQUIRED))
                cursor_damaged(cursor, "a required text is NULL");
        } else if (field->kind == FIELD_BOOL) {
            *(bool *)member = take_int(cursor) != 0;
        } else if (field->kind == FIELD_REAL) {
            *(double *)member = take_real(cursor);
        } else if (field->kind == FIELD_DATE) {
            const char *text = take_text(cursor, NULL);
            *(wds_date *)member = WDS_NO_DATE;
            if (text ? !date_parse(member, span_of(text)) : !(field->flags & NULLABLE))
                cursor_damaged(cursor, "a date cannot be read");
        } else if (field->kind == FIELD_LIST) {
            take_list(cursor, member, arena, most_items);
        } else {
            *(int32_t *)member = (int32_t)take_int(cursor);
        }
    }
}

bool cursor_close(struct cursor *cursor) {
    sqlite3_reset(cursor->statement);
    return !cursor->failed;
}

bool cursor_run(struct cursor *cursor) {
    cursor_next(cursor);
    return cursor_close(cursor);
}
