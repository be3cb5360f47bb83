/* Opening and closing a store. */
#include "db/discard.h"
#include "db/log.h"
#include "db/migrate.h"
#include "db/room.h"

#include <stdlib.h>

static bool check_integrity(struct db_connection *db, struct diagnostics *diag) {
    sqlite3_stmt *statement = NULL;
    const char *verdict = NULL;
    if (sqlite3_prepare_v2(db->sqlite, "PRAGMA quick_check(1)", -1, &statement, NULL) ==
            SQLITE_OK &&
        sqlite3_step(statement) == SQLITE_ROW)
        verdict = (const char *)sqlite3_column_text(statement, 0);
    bool is_sound = verdict && strcmp(verdict, "ok") == 0;
    if (!verdict) {
        db_fail(db, diag);
    } else if (!is_sound) {
        const char *heading_end = strchr(verdict, '\n');
        db_fail_damaged(db, heading_end ? heading_end + 1 : verdict, diag);
    }
    sqlite3_finalize(statement);
    return is_sound;
}

/* A seed that was killed leaves a journal, and only a connection that may write can roll it back.
 * That changes nothing that was ever stored. */
static int read_format_after_recovery(struct store *store, int *format) {
    int result = migrate_read_format(store->writer.sqlite, format);
    if (sqlite3_extended_errcode(store->writer.sqlite) != SQLITE_READONLY_ROLLBACK)
        return result;
    sqlite3 *recoverer;
    if (sqlite3_open_v2(store->file.path, &recoverer, SQLITE_OPEN_READWRITE, NULL) == SQLITE_OK)
        migrate_read_format(recoverer, format);
    sqlite3_close(recoverer);
    return migrate_read_format(store->writer.sqlite, format);
}

static bool check_file(struct store *store, int *format, struct diagnostics *diag) {
    const char *name = store->file.name;
    if (read_format_after_recovery(store, format) != SQLITE_OK)
        return db_fail(&store->writer, diag);
    if (*format > migrate_released.count || *format < 0)
        return FAIL_AS(
            diag, CAUSE_STORAGE,
            "%s has format %d, which is newer than this wdsmock's %d; it was left untouched", name,
            *format, migrate_released.count);
    if (*format > 0)
        return check_integrity(&store->writer, diag);
    if (!store->is_writable)
        return FAIL_AS(diag, CAUSE_STORAGE, "%s is empty%s", name,
                       store->mode == STORE_READ ? "" : " and cannot be written");
    return true;
}

static bool migrate_connection(struct db_connection *db, int format, struct diagnostics *diag) {
    if (migrate(db->sqlite, format, &migrate_released) == SQLITE_OK)
        return true;
    db_fail(db, diag);
    sqlite3_exec(db->sqlite, "ROLLBACK", NULL, NULL, NULL);
    return false;
}

static bool copy_database(struct db_connection *to, struct db_connection *from,
                          struct diagnostics *diag) {
    sqlite3_backup *backup = sqlite3_backup_init(to->sqlite, "main", from->sqlite, "main");
    if (!backup)
        return db_fail(to, diag);
    int result = sqlite3_backup_step(backup, -1);
    sqlite3_backup_finish(backup);
    if (result != SQLITE_DONE)
        return db_fail(to, diag);
    return true;
}

static bool make_migrated_copy(struct db_connection *copy, const char *path,
                               struct db_connection *file, int format, struct diagnostics *diag) {
    if (db_open(copy, path, file->name, true, diag) && copy_database(copy, file, diag) &&
        migrate_connection(copy, format, diag))
        return true;
    db_close(copy);
    return false;
}

/* The copy is a temporary file or, as in a read-only container, where there can be none, in memory.
 */
static bool switch_to_migrated_copy(struct store *store, int format, struct diagnostics *diag) {
    struct db_connection file = store->writer;
    struct diagnostics ignored = {0};
    store->is_writable = false;
    store->is_copy = true;
    bool ok = make_migrated_copy(&store->writer, "", &file, format, &ignored) ||
              make_migrated_copy(&store->writer, ":memory:", &file, format, diag);
    db_close(&file);
    return ok;
}

static bool bring_up_to_date(struct store *store, int format, struct diagnostics *diag) {
    if (format == migrate_released.count)
        return true;
    if (!store->is_writable)
        return switch_to_migrated_copy(store, format, diag);
    if (store->mode != STORE_SERVE || format == 0)
        return migrate_connection(&store->writer, format, diag);
    /* Even on a full disk, what is stored is served. */
    struct diagnostics failure = {0};
    if (migrate_connection(&store->writer, format, &failure))
        return true;
    if (!switch_to_migrated_copy(store, format, diag))
        return false;
    diagnostics_warn(diag, "cannot migrate the database: %s; serving it read-only", failure.first);
    return true;
}

static bool prepare_to_write(struct store *store, struct diagnostics *diag) {
    sqlite3 *sqlite = store->writer.sqlite;
    struct cursor last = cursor_open(&store->writer, QUERY_LAST_KEY, diag);
    store->last_key = cursor_next(&last) ? cursor_int(&last) : 0;
    if (store->last_key < 0 || store->last_key > INT64_MAX / 2)
        cursor_fail_damaged(&last, "a key is out of range");
    if (!cursor_close(&last))
        return false;
    /* Some builds of SQLite overwrite each page that they free, which doubles a reset's work. */
    sqlite3_exec(sqlite, "PRAGMA secure_delete = FAST", NULL, NULL, NULL);
    log_keep_up(store);
    room_reclaim_log(store);
    discard_leftovers(store);
    return true;
}

/* `path` is what SQLite opens it by. */
static bool connect_to(struct store *store, const char *path, struct diagnostics *diag) {
    const struct file_guard *file = &store->file;
    struct db_connection *db = &store->writer;
    if (!db_open(db, path, file->name ? file->name : "the scratch database", store->is_writable,
                 diag))
        return false;

    /* A file that is refused must not even be checkpointed. */
    sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    int format = 0;
    if (file->path && !check_file(store, &format, diag))
        return false;
    if (store->is_writable && format > 0)
        log_bypass_reader(store, diag);
    store->defers_commits = store->mode == STORE_SEED;
    if (store->defers_commits && !cursor_begin_transaction(db, QUERY_BEGIN_WRITE, diag))
        return false;
    if (!bring_up_to_date(store, format, diag))
        return false;
    sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    store->is_accepted = true;
    if (store->is_writable && !prepare_to_write(store, diag))
        return false;
    if (store->mode == STORE_SERVE && !store->is_copy)
        return readers_open_file(&store->readers, path, file->name, diag);
    if (store->mode != STORE_SEED) /* a write would end its transaction, as it does a reader's */
        readers_use_connection(&store->readers, db);
    return true;
}

static bool connect_to_file(struct store *store, struct diagnostics *diag) {
    const struct file_guard *file = &store->file;
    struct arena arena = {0};
    const char *path = file->path ? file->path : "";
    store->is_writable = store->mode != STORE_READ && !file->write_error;
    if (file->path && !store->is_writable)
        path = log_name_for_reading(file, &arena, diag);
    bool ok = path && connect_to(store, path, diag);
    arena_free(&arena);
    return ok;
}

static bool open_file(struct store *store, const char *path, struct diagnostics *diag) {
    if (path && !file_guard_take(&store->file, path, store->mode != STORE_READ, diag))
        return false;
    int write_error = store->file.write_error;
    if (write_error && store->mode == STORE_SEED)
        return FAIL_AS(diag, CAUSE_STORAGE, "cannot write the database %s: %s", path,
                       strerror(write_error));
    if (!connect_to_file(store, diag))
        return false;
    if (write_error)
        diagnostics_warn(diag, "cannot write the database %s: %s; serving it read-only", path,
                         strerror(write_error));
    return true;
}

bool store_open(struct store **out, const char *path, enum store_mode mode,
                struct diagnostics *diag) {
    struct store *store = calloc(1, sizeof *store);
    *out = NULL;
    if (!store)
        return FAIL_NO_MEMORY(diag);
    store->mode = mode;
    lock_init(&store->write_lock);
    readers_init(&store->readers);
    if (!open_file(store, path, diag)) {
        store_close(store, diag);
        return false;
    }
    *out = store;
    return true;
}

void store_interrupt(struct store *store) { store->is_interrupted = true; }

void store_close(struct store *store, struct diagnostics *diag) {
    if (!store)
        return;
    readers_destroy(&store->readers);
    if (store->is_accepted && store->is_writable && store->file.path)
        log_end(store, diag);
    db_close(&store->writer);
    bool is_unwanted = !store->is_accepted || (store->mode == STORE_SEED && !store->has_committed);
    file_guard_release(&store->file, is_unwanted);
    lock_destroy(&store->write_lock);
    free(store);
}
