/* Opening and closing a store. */
#include "db/migrate.h"
#include "db/store_internal.h"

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

static bool run(struct db_connection *db, const char *sql, struct diagnostics *diag) {
    return sqlite3_exec(db->sqlite, sql, NULL, NULL, NULL) == SQLITE_OK || db_fail(db, diag);
}

/* Connects the writer to a new private database, which starts as a copy of `file` unless that is
 * NULL. With auto_vacuum and journal_size_limit it gives back the room of deleted rows. */
static bool make_private(struct store *store, struct db_connection *file, int format,
                         struct diagnostics *diag) {
    struct db_connection *db = &store->writer;
    *db = (struct db_connection){0};
    store->private_files = private_files_new();
    if (!store->private_files)
        return FAIL_NO_MEMORY(diag);
    const char *name = file ? file->name : "the private database";
    return db_open(db, private_files_uri(store->private_files), name, true, diag) &&
           run(db,
               "PRAGMA journal_mode = MEMORY; PRAGMA temp_store = MEMORY; PRAGMA synchronous = OFF;"
               "PRAGMA secure_delete = OFF; PRAGMA journal_size_limit = 8000000;"
               "PRAGMA auto_vacuum = FULL",
               diag) &&
           (!file || copy_database(db, file, diag)) && migrate_connection(db, format, diag) &&
           run(db, "PRAGMA journal_mode = WAL; PRAGMA user_version", diag);
}

static bool switch_to_migrated_copy(struct store *store, int format, struct diagnostics *diag) {
    struct db_connection file = store->writer;
    store->is_writable = false;
    bool ok = make_private(store, &file, format, diag);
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
    disk_keep_log(store);
    disk_reclaim_log(store);
    store_delete_leftovers(store);
    return true;
}

/* A file's readers connect at once, since the file may be moved later. Those of a private database
 * connect when they are first needed. */
static bool connect_readers(struct store *store, const char *path, struct diagnostics *diag) {
    size_t count = store->mode == STORE_SERVE ? MAX_READERS : store->mode == STORE_READ;
    for (size_t i = 0; i < count && !store->private_files; i++)
        if (!store_connect_reader(store, &store->readers[i], path, diag))
            return false;
    return true;
}

/* `path` is what SQLite opens it by. */
static bool connect_to(struct store *store, const char *path, struct diagnostics *diag) {
    const struct file_guard *file = &store->file;
    struct db_connection *db = &store->writer;
    if (!db_open(db, path, file->name, store->is_writable, diag))
        return false;

    /* A file that is refused must not even be checkpointed. */
    sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    int format = 0;
    if (!check_file(store, &format, diag))
        return false;
    if (store->is_writable && format > 0)
        disk_bypass_reader(store, diag);
    store->defers_commits = store->mode == STORE_SEED;
    if (store->defers_commits && !db_begin(db, QUERY_BEGIN_WRITE, diag))
        return false;
    if (!bring_up_to_date(store, format, diag))
        return false;
    sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    store->is_accepted = true;
    if (store->is_writable && !prepare_to_write(store, diag))
        return false;
    return connect_readers(store, path, diag);
}

static bool connect_to_file(struct store *store, struct diagnostics *diag) {
    const struct file_guard *file = &store->file;
    struct arena arena = {0};
    store->is_writable = store->mode != STORE_READ && !file->write_error;
    const char *path = store->is_writable ? file->path : disk_name_for_reading(file, &arena, diag);
    bool ok = path && connect_to(store, path, diag);
    arena_free(&arena);
    return ok;
}

static bool open_file(struct store *store, const char *path, struct diagnostics *diag) {
    if (!file_guard_take(&store->file, path, store->mode != STORE_READ, diag))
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
    pthread_mutex_init(&store->mutex, NULL);
    pthread_cond_init(&store->reader_returned, NULL);
    store->is_writable = true;
    bool ok =
        mode == STORE_PRIVATE ? make_private(store, NULL, 0, diag) : open_file(store, path, diag);
    if (!ok) {
        store_close(store, diag);
        return false;
    }
    *out = store;
    return true;
}

void store_forbid_lock(struct store *store, const struct lock *lock) {
    store->forbidden_lock = lock;
}

void store_interrupt(struct store *store) {
    if (store)
        store->is_interrupted = true;
}

void store_close(struct store *store, struct diagnostics *diag) {
    if (!store)
        return;
    for (size_t i = 0; i < MAX_READERS; i++)
        db_close(&store->readers[i].db);
    if (store->is_accepted && store->is_writable)
        disk_end_log(store, diag);
    db_close(&store->writer);
    private_files_free(store->private_files);
    bool is_unwanted = !store->is_accepted || (store->mode == STORE_SEED && !store->has_committed);
    file_guard_release(&store->file, is_unwanted);
    while (store->released.first)
        free(queue_pop(&store->released));
    pthread_cond_destroy(&store->reader_returned);
    pthread_mutex_destroy(&store->mutex);
    lock_destroy(&store->write_lock);
    free(store);
}
