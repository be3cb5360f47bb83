#include "db/log.h"

#include "util/text/url.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PAGES_BETWEEN_CHECKPOINTS = 1000 }; /* SQLite's default */

static bool is_in_read_only_folder(const struct file_guard *file, struct arena *arena) {
    int length = (int)(strrchr(file->path, '/') - file->path) + 1;
    const char *folder = arena_format(arena, "%.*s", length, file->path);
    return folder && access(folder, W_OK) != 0;
}

/* A file stays in log mode if another program had it open when we stopped. SQLite then wants the
 * log's two files even to read it, unless it is told that nobody can write. */
const char *log_name_for_reading(const struct file_guard *file, struct arena *arena,
                                 struct diagnostics *diag) {
    struct stat log;
    bool has_log = stat(file->parts[FILE_LOG].path, &log) == 0;
    bool has_both = has_log && access(file->parts[FILE_LOG_INDEX].path, F_OK) == 0;
    if (has_both || !is_in_read_only_folder(file, arena))
        return file->path;
    if (has_log && log.st_size > 0) {
        FAIL_AS(diag, CAUSE_STORAGE,
                "%s-wal may hold changes, and cannot be read in a read-only folder without its "
                "-shm; serve the database once where it can be written, and stop that server",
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
void log_bypass_reader(struct store *store, struct diagnostics *diag) {
    if (!is_held_by_reader(store) || !make_log_unless_there(&store->file))
        return;
    store->has_early_reader = true;
    sqlite3_wal_autocheckpoint(store->writer.sqlite, 0);
    diagnostics_warn(diag,
                     "another program is reading %s, so until it closes the file, changes stay in "
                     "%s-wal; keep the two together",
                     store->file.name, store->file.name);
}

static void notice_when_reader_has_left(struct store *store) {
    if (!store->has_early_reader || file_guard_is_shared(&store->file))
        return;
    store->has_early_reader = false;
    sqlite3_wal_autocheckpoint(store->writer.sqlite, PAGES_BETWEEN_CHECKPOINTS);
}

static bool has_log(const struct store *store) { return store->file.parts[FILE_LOG].is_claimed; }

void log_keep_up(struct store *store) {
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

bool log_empty(struct store *store) {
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
    bool was_copied_in = !may_have_successor && !was_overwritten && log_empty(store);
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

void log_end(struct store *store, struct diagnostics *diag) {
    if (!file_guard_check(&store->file, &(struct diagnostics){0})) {
        end_after_loss(store, diag);
        return;
    }
    if (db_run_at_once(&store->writer, "PRAGMA journal_mode = DELETE") == SQLITE_OK)
        return;
    /* Another program has it open. If that is idle, the file alone can still be made whole. */
    if (!log_empty(store) && !store->has_early_reader)
        diagnostics_warn(diag,
                         "the newest changes stay in %s-wal, since another program is reading the "
                         "database or its disk is full; keep the two together",
                         store->file.name);
}
