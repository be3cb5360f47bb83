/* Opening and closing a store, and its transactions. */
#include "db/connection.h"
#include "db/migrate.h"

#include <stdlib.h>

enum { BUSY_TIMEOUT_MS = 2000 };

static bool is_writable(const struct store *store) {
    return store->mode != STORE_READ && !store->file.write_error;
}

static bool check_integrity(struct store *store, struct diagnostics *diag) {
    sqlite3_stmt *statement = NULL;
    bool ok =
        sqlite3_prepare_v2(store->db, "PRAGMA quick_check(1)", -1, &statement, NULL) == SQLITE_OK &&
        sqlite3_step(statement) == SQLITE_ROW;
    const char *verdict = ok ? (const char *)sqlite3_column_text(statement, 0) : NULL;
    if (!verdict)
        ok = store_failed(store, diag);
    else if (strcmp(verdict, "ok") != 0)
        ok =
            store_damaged(store, strchr(verdict, '\n') ? strchr(verdict, '\n') + 1 : verdict, diag);
    sqlite3_finalize(statement);
    return ok;
}

/* A seed that was killed leaves a journal, and only a connection that may write can roll it back.
 * That changes nothing that was ever stored. */
static int format_after_recovery(struct store *store, int *format) {
    int result = migrate_read_format(store->db, format);
    if (sqlite3_extended_errcode(store->db) != SQLITE_READONLY_ROLLBACK)
        return result;
    sqlite3 *writer;
    if (sqlite3_open_v2(store->file.path, &writer, SQLITE_OPEN_READWRITE, NULL) == SQLITE_OK)
        migrate_read_format(writer, format);
    sqlite3_close(writer);
    return migrate_read_format(store->db, format);
}

static bool bring_up_to_date(struct store *store, struct diagnostics *diag) {
    int format = 0, newest = migrate_released.count;
    if (store->file.path && format_after_recovery(store, &format) != SQLITE_OK)
        return store_failed(store, diag);
    if (format > newest || format < 0)
        return FAIL_AS(
            diag, CAUSE_STORAGE,
            "%s has format %d, which is newer than this wdsmock's %d; it was left untouched",
            store->file.name, format, newest);
    if (format > 0 && !check_integrity(store, diag))
        return false;
    if (format == 0 && !is_writable(store))
        return FAIL_AS(diag, CAUSE_STORAGE, "%s is empty%s", store->file.name,
                       store->mode == STORE_READ ? "" : " and cannot be written");

    return migrate(store->db, format, &migrate_released) == SQLITE_OK || store_failed(store, diag);
}

static bool connect_to(struct store *store, struct diagnostics *diag) {
    const char *path = store->file.path              ? store->file.path
                       : store->mode == STORE_MEMORY ? ":memory:"
                                                     : "";
    int flags =
        SQLITE_OPEN_NOMUTEX |
        (is_writable(store) ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY);
    if (sqlite3_open_v2(path, &store->db, flags, NULL) != SQLITE_OK)
        return store_failed(store, diag);
    sqlite3_busy_timeout(store->db, BUSY_TIMEOUT_MS);
    /* A file that is refused must not even be checkpointed. */
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    if (!bring_up_to_date(store, diag))
        return false;
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    store->accepted = true;

    /* While serving, a write-ahead log makes commits cheap and lets others read. If it cannot be
     * had, as on a full disk, the file is still served, and each write reports its own error. */
    if (store->mode == STORE_SERVE && is_writable(store))
        sqlite3_exec(store->db, "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL", NULL,
                     NULL, NULL);
    return true;
}

bool store_open(struct store **out, const char *path, enum store_mode mode,
                struct diagnostics *diag) {
    struct store *store = calloc(1, sizeof *store);
    *out = NULL;
    if (!store)
        return FAIL_NO_MEMORY(diag);
    store->mode = mode;
    bool ok = !path || file_guard_take(&store->file, path, mode != STORE_READ, diag);
    if (ok && store->file.write_error && mode == STORE_SEED)
        ok = FAIL_AS(diag, CAUSE_STORAGE, "cannot write the database %s: %s", path,
                     strerror(store->file.write_error));
    if (!ok || !connect_to(store, diag)) {
        store_close(store);
        return false;
    }
    if (store->file.write_error)
        diagnostics_warn(diag, "cannot write the database %s: %s; serving it read-only", path,
                         strerror(store->file.write_error));
    *out = store;
    return true;
}

void store_close(struct store *store) {
    if (!store)
        return;
    for (size_t i = 0; i < QUERY_COUNT; i++)
        sqlite3_finalize(store->statements[i]);
    if (store->accepted && store->file.path && is_writable(store)) {
        /* At rest the database is one file, which can be copied, or read from a read-only mount. */
        sqlite3_busy_timeout(store->db, 0);
        sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
        sqlite3_exec(store->db, "PRAGMA journal_mode = DELETE", NULL, NULL, NULL);
    }
    sqlite3_close(store->db);
    file_guard_release(&store->file,
                       !store->accepted || (store->mode == STORE_SEED && !store->has_committed));
    free(store);
}

static bool run(struct store *store, enum query query, struct diagnostics *diag) {
    struct cursor cursor = cursor_open(store, query, diag);
    return cursor_run(&cursor);
}

bool keep_reading(struct store *store, struct diagnostics *diag) {
    return !sqlite3_get_autocommit(store->db) || run(store, QUERY_BEGIN_READ, diag);
}

static void leave_transaction(struct store *store) {
    struct diagnostics ignored = {0};
    if (!sqlite3_get_autocommit(store->db) && !run(store, QUERY_ROLLBACK, &ignored))
        sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
}

bool store_begin(struct store *store, struct diagnostics *diag) {
    leave_transaction(store); /* the one that reads keep open */
    /* Prepared now, so that giving up never needs memory. */
    if (cursor_open(store, QUERY_ROLLBACK, diag).failed || !run(store, QUERY_BEGIN_WRITE, diag))
        return false;
    struct cursor last = cursor_open(store, QUERY_LAST_KEY, diag);
    store->last_key = cursor_next(&last) ? take_int(&last) : 0;
    if (store->last_key < 0 || store->last_key > INT64_MAX / 2)
        cursor_damaged(&last, "a key is out of range");
    return cursor_close(&last) || store_end(store, false, diag);
}

bool store_end(struct store *store, bool keep, struct diagnostics *diag) {
    bool stored = keep && run(store, QUERY_COMMIT, diag);
    store->has_committed |= stored;
    leave_transaction(store);
    return stored;
}
