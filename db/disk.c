/* What a database file needs of its disk: the write-ahead log, and free space. */
#include "db/store_internal.h"

#include "util/text/url.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { PAGES_BETWEEN_CHECKPOINTS = 1000 }; /* SQLite's default */

static bool is_in_read_only_folder(const struct file_guard *file, struct arena *arena) {
    int length = (int)(strrchr(file->path, '/') - file->path) + 1;
    const char *folder = arena_format(arena, "%.*s", length, file->path);
    return folder && access(folder, W_OK) != 0;
}

/* A file stays in log mode if another program had it open when we stopped. SQLite then wants the
 * log's two files even to read it, unless it is told that nobody can write. */
const char *disk_name_for_reading(const struct file_guard *file, struct arena *arena,
                                  struct diagnostics *diag) {
    struct stat log;
    bool has_log = stat(file->parts[FILE_LOG].path, &log) == 0;
    bool has_both = has_log && access(file->parts[FILE_LOG_INDEX].path, F_OK) == 0;
    if (has_both || !is_in_read_only_folder(file, arena))
        return file->path;
    if (has_log && log.st_size > 0) {
        FAIL_AS(diag, CAUSE_STORAGE,
                "%s-wal may hold changes, but cannot be read because the folder is read-only and "
                "the -shm file is missing; run wdsmock serve on the database once in a writable "
                "folder, then stop that server",
                file->name);
        return NULL;
    }
    if (!file->is_in_log_mode)
        return file->path;
    struct buffer uri = {0};
    buffer_add(&uri, "file:");
    url_encode(&uri, span_of(file->path));
    buffer_add(&uri, "?immutable=1");
    const char *name = arena_take(arena, &uri);
    if (!name)
        FAIL_NO_MEMORY(diag);
    return name;
}

/* An idle connection holds no lock on a file that is not in log mode, and a writer keeps us out. */
static bool is_held_by_reader(struct store *store) {
    return !store->file.is_in_log_mode && file_guard_is_shared(&store->file) &&
           db_run_at_once(&store->writer, "BEGIN IMMEDIATE; ROLLBACK") == SQLITE_OK;
}

/* To SQLite, a file of one byte is an empty log, and a file of none is no log. */
static bool make_log_unless_there(const struct file_guard *file) {
    struct stat about;
    if (stat(file->path, &about) != 0)
        return false;
    int log = open(file->parts[FILE_LOG].path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC,
                   about.st_mode & 0777);
    if (log < 0)
        return false;
    bool is_there = lseek(log, 0, SEEK_END) > 0 || write(log, "", 1) == 1;
    close(log);
    return is_there;
}

/* Without a log, a reader keeps every writer out, and switching to one is itself a write. But
 * SQLite uses a log wherever it finds one. The reader does not know of it until its next
 * transaction, so nothing may be copied into the database while it is there. */
void disk_bypass_reader(struct store *store, struct diagnostics *diag) {
    if (!is_held_by_reader(store) || !make_log_unless_there(&store->file))
        return;
    store->has_early_reader = true;
    sqlite3_wal_autocheckpoint(store->writer.sqlite, 0);
    diagnostics_warn(diag,
                     "another program is reading %s, so until it closes the file, changes stay in "
                     "%s-wal; keep both files together",
                     store->file.name, store->file.name);
}

static void notice_when_reader_has_left(struct store *store) {
    if (!store->has_early_reader || file_guard_is_shared(&store->file))
        return;
    store->has_early_reader = false;
    sqlite3_wal_autocheckpoint(store->writer.sqlite, PAGES_BETWEEN_CHECKPOINTS);
}

static bool has_log(const struct store *store) { return store->file.parts[FILE_LOG].is_claimed; }

void disk_keep_log(struct store *store) {
    notice_when_reader_has_left(store);
    if (store->mode != STORE_SERVE || has_log(store))
        return;
    if (!file_guard_check(&store->file, &(struct diagnostics){0}))
        return;
    /* The last of these is a read, which opens the log. */
    const char *sql = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA user_version";
    if (sqlite3_exec(store->writer.sqlite, sql, NULL, NULL, NULL) == SQLITE_OK)
        file_guard_claim_log(&store->file);
}

/* Copies the log into the database and empties it, unless a reader is in the way. */
static bool empty_log(struct store *store) {
    notice_when_reader_has_left(store);
    if (store->has_early_reader)
        return false;
    return db_checkpoint_at_once(&store->writer) == SQLITE_OK;
}

/* SQLite deletes the log by its name, which may be another server's by now. Our descriptors still
 * lead to our own files, though, so the log can be copied in unless the database has moved on. */
static void end_after_loss(struct store *store, struct diagnostics *diag) {
    const struct file_guard *file = &store->file;
    sqlite3_db_config(store->writer.sqlite, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    bool may_have_successor = file_guard_may_have_successor(file);
    bool was_overwritten = file_guard_was_overwritten(file);
    bool was_copied_in = !may_have_successor && !was_overwritten && empty_log(store);
    if (!was_copied_in)
        diagnostics_warn(diag,
                         "%s may lack the newest changes, since one of its files was deleted, "
                         "moved or replaced while in use",
                         file->name);
    if (was_copied_in || (was_overwritten && !may_have_successor)) {
        file_guard_remove(file, FILE_LOG);
        file_guard_remove(file, FILE_LOG_INDEX);
    }
}

void disk_end_log(struct store *store, struct diagnostics *diag) {
    if (!file_guard_check(&store->file, &(struct diagnostics){0})) {
        end_after_loss(store, diag);
        return;
    }
    if (db_run_at_once(&store->writer, "PRAGMA journal_mode = DELETE") == SQLITE_OK)
        return;
    /* Another program has it open. If that is idle, the file alone can still be made whole. */
    if (!empty_log(store) && !store->has_early_reader)
        diagnostics_warn(diag,
                         "the newest changes stay in %s-wal, since another program is reading the "
                         "database or its disk is full; keep the -wal file with the database",
                         store->file.name);
}

#define AMPLE_BYTES ((int64_t)(128 * MIB)) /* far more than a short transaction writes */
#define SHORT_OF_ROOM_BYTES ((int64_t)(16 * MIB))
#define RESERVE_BYTES ((int64_t)MIB)

/* INT64_MAX if the disk does not tell. */
static int64_t free_bytes(const struct store *store) {
    struct statvfs disk;
    if (fstatvfs(store->file.descriptors[FILE_MAIN], &disk) != 0 || disk.f_blocks == 0)
        return INT64_MAX;
    return (int64_t)(disk.f_bavail * disk.f_frsize);
}

static int64_t size_of(const struct store *store, enum file_part part) {
    struct stat about;
    return stat(store->file.parts[part].path, &about) == 0 ? about.st_size : 0;
}

bool disk_has_ample_room(const struct store *store) {
    struct rlimit file_size;
    return free_bytes(store) >= AMPLE_BYTES && getrlimit(RLIMIT_FSIZE, &file_size) == 0 &&
           file_size.rlim_cur >= (rlim_t)(size_of(store, FILE_MAIN) + AMPLE_BYTES);
}

void disk_reclaim_log(struct store *store) {
    store->is_short_of_room = store->mode == STORE_SERVE && free_bytes(store) < SHORT_OF_ROOM_BYTES;
    if (store->is_short_of_room && file_guard_check(&store->file, &(struct diagnostics){0}))
        empty_log(store);
}

/* The size of the database with all that is in the log, and how much of that holds rows. */
struct sizes {
    int64_t whole, used;
};

static bool read_sizes(struct sizes *out, struct store *store, struct diagnostics *diag) {
    struct cursor row = cursor_open(&store->writer, QUERY_SIZES, diag);
    *out = (struct sizes){0};
    if (cursor_next(&row)) {
        out->whole = cursor_int(&row);
        out->used = cursor_int(&row);
    }
    return cursor_close(&row);
}

/* The log's room comes free only once the database has grown to take in what it holds. */
bool disk_check_reserve(struct store *store, struct diagnostics *diag) {
    struct sizes sizes;
    if (store->mode != STORE_SERVE)
        return true;
    if (!read_sizes(&sizes, store, diag))
        return false;
    int64_t growth = sizes.whole - size_of(store, FILE_MAIN);
    if (growth <= 0 || free_bytes(store) - growth > AMPLE_BYTES)
        return true;
    sqlite3_db_cacheflush(store->writer.sqlite); /* so that the log has taken its share */
    int64_t left = free_bytes(store) - growth;
    if (left >= 0 && left + size_of(store, FILE_LOG) >= RESERVE_BYTES)
        return true;
    return FAIL_AS(diag, CAUSE_STORAGE,
                   "%s: the disk is full, except for the space reserved for deleting data; reset a "
                   "tenant, delete tasks, or free some space",
                   store->file.name);
}

void disk_give_back_room(struct store *store) {
    struct sizes sizes;
    bool was_reset = store->was_reset;
    store->was_reset = false;
    if (store->mode == STORE_PRIVATE)
        sqlite3_wal_checkpoint(store->writer.sqlite, NULL); /* which cuts off its free pages */
    if (!was_reset || !store->is_short_of_room ||
        !read_sizes(&sizes, store, &(struct diagnostics){0}) || sizes.used == sizes.whole ||
        sizes.used >= free_bytes(store))
        return;
    store_set_writing(store, true);
    db_run_at_once(&store->writer, "VACUUM");
    disk_reclaim_log(store);
    store_set_writing(store, false);
}
