#include "db/transaction.h"

#include "db/log.h"
#include "db/room.h"
#include "util/stopwatch.h"

#define LONGEST_WHILE_OTHERS_WAIT_SEC 0.001
/* Even with nobody waiting, since a longer transaction leaves a log that takes long to copy into
 * the file, and the next writer would have to wait for that. */
#define LONGEST_SEC 0.020

static bool begin(struct store *store, struct diagnostics *diag) {
    store->transaction_began = stopwatch_seconds();
    if (store->defers_commits && !db_in_transaction(&store->writer))
        return db_fail(&store->writer, diag); /* SQLite has rolled back, as on a full disk */
    return store->defers_commits ||
           cursor_begin_transaction(&store->writer, QUERY_BEGIN_WRITE, diag);
}

static bool commit(struct store *store, struct diagnostics *diag) {
    if (store->defers_commits)
        return true;
    if (!file_guard_check(&store->file, diag))
        return false;
    struct cursor cursor = cursor_open(&store->writer, QUERY_COMMIT, diag);
    if (!cursor_run(&cursor))
        return false;
    store->has_committed = true;
    return true;
}

bool transaction_begin(struct store *store, struct diagnostics *diag) {
    if (!store->is_writable)
        return db_fail_read_only(&store->writer, diag);
    lock_acquire(&store->write_lock);
    readers_begin_write(&store->readers);
    log_keep_up(store);
    if (begin(store, diag))
        return true;
    return transaction_end(store, false, diag);
}

bool transaction_end(struct store *store, bool keep, struct diagnostics *diag) {
    bool is_committed = keep && commit(store, diag);
    if (!store->defers_commits)
        db_roll_back(&store->writer);
    room_reclaim_log(store);
    readers_end_write(&store->readers);
    lock_release(&store->write_lock);
    return is_committed;
}

bool transaction_is_due(struct store *store) {
    if (store->is_short_of_room)
        return true;
    double seconds = stopwatch_seconds() - store->transaction_began;
    if (lock_has_waiters(&store->write_lock))
        return seconds >= LONGEST_WHILE_OTHERS_WAIT_SEC;
    return seconds >= LONGEST_SEC;
}

bool transaction_renew(struct store *store, struct diagnostics *diag) {
    if (store->is_interrupted)
        return FAIL_STOPPING(diag);
    if (!commit(store, diag))
        return false;
    room_reclaim_log(store);
    lock_yield(&store->write_lock);
    return begin(store, diag);
}

bool transaction_hide(struct store *store, const char *tenant, int64_t first_key,
                      struct diagnostics *diag) {
    struct cursor range = cursor_open(&store->writer, QUERY_HIDE_RANGE, diag);
    cursor_bind_text(&range, tenant);
    cursor_bind_int(&range, first_key);
    cursor_bind_int(&range, store->last_key);
    return cursor_run(&range);
}

bool transaction_unhide(struct store *store, const char *tenant, int64_t first_key,
                        struct diagnostics *diag) {
    struct cursor unhide = cursor_open(&store->writer, QUERY_UNHIDE_RANGE, diag);
    cursor_bind_text(&unhide, tenant);
    cursor_bind_int(&unhide, first_key);
    return cursor_run(&unhide);
}
