#include "db/connection.h"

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
                       "%s: %s; free some space on the disk, where even deleting needs up to 1 MiB",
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

field_set db_column_fields(const struct record_type *type) {
    if (type == &fields_of_status)
        return STATUS_DETAILS & ~STATUS_HISTORY;
    if (type == &fields_of_header)
        return ~(HEADER_FIELD(name) | HEADER_FIELD(values));
    return ALL_FIELDS;
}

static void write_field_list(struct buffer *sql, const struct record_type *type, bool as_columns) {
    field_set fields = db_column_fields(type);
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

sqlite3_stmt *db_statement(struct db_connection *db, enum query query, struct diagnostics *diag) {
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
