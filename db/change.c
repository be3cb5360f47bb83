/* Changing a store, and deleting the rows that no longer count. SQLite has one writer at a time, so
 * long work commits every few milliseconds and lets the others in. The table hidden_ranges keeps
 * such a change all or nothing. */
#include "db/store_internal.h"

#include "util/stopwatch.h"

#include <stdlib.h>

#define LONGEST_WHILE_OTHERS_WAIT_SEC 0.001
/* Even with nobody waiting, since a longer transaction leaves a log that takes long to copy into
 * the database, and the next writer would have to wait for that. */
#define LONGEST_SEC 0.020

/* Transactions. All of these need the write lock. */

/* Commits if `keep`, else rolls back. Returns whether it committed. */
static bool end_transaction(struct store *store, bool keep, struct diagnostics *diag) {
    assert(lock_is_held(&store->write_lock));
    store->open_change = NULL;
    if (store->defers_commits)
        return keep;
    bool ok = keep && file_guard_check(&store->file, diag);
    if (ok) {
        struct cursor commit = cursor_open(&store->writer, QUERY_COMMIT, diag);
        ok = cursor_run(&commit);
    }
    store->has_committed |= ok;
    db_roll_back(&store->writer);
    disk_reclaim_log(store);
    store_set_writing(store, false);
    return ok;
}

static bool begin_transaction(struct store *store, struct diagnostics *diag) {
    assert(lock_is_held(&store->write_lock));
    if (!store->is_writable)
        return db_fail_read_only(&store->writer, diag);
    store->transaction_began = stopwatch_seconds();
    if (store->defers_commits) /* SQLite may have rolled back, as on a full disk */
        return db_in_transaction(&store->writer) || db_fail(&store->writer, diag);
    store_set_writing(store, true);
    disk_keep_log(store);
    return db_begin(&store->writer, QUERY_BEGIN_WRITE, diag) || end_transaction(store, false, diag);
}

/* Whether the transaction has run long enough to make way, or the log must stay small. */
static bool is_due(struct store *store) {
    double longest =
        lock_has_waiters(&store->write_lock) ? LONGEST_WHILE_OTHERS_WAIT_SEC : LONGEST_SEC;
    return store->is_short_of_room || stopwatch_seconds() - store->transaction_began >= longest;
}

/* Hides the tenant's rows from `first_key` to the newest, so that they do not count. */
static bool hide(struct store *store, const char *tenant, int64_t first_key,
                 struct diagnostics *diag) {
    struct cursor range = cursor_open(&store->writer, QUERY_HIDE_RANGE, diag);
    cursor_bind_text(&range, tenant);
    cursor_bind_int(&range, first_key);
    cursor_bind_int(&range, store->last_key);
    return cursor_run(&range);
}

static bool unhide(const struct store_change *change) {
    struct cursor range = cursor_open(&change->store->writer, QUERY_UNHIDE_RANGE, change->diag);
    cursor_bind_text(&range, change->tenant);
    cursor_bind_int(&range, change->first_key);
    return cursor_run(&range);
}

/* Commits what the change has put so far, as rows that do not count yet. */
static bool split(struct store_change *change, struct diagnostics *diag) {
    struct store *store = change->store;
    change->is_split = true;
    return end_transaction(store, hide(store, change->tenant, change->first_key, diag), diag);
}

/* A paused change leaves its transaction open, since most often it is the next to write. Any other
 * writer must commit that first. `own` may be NULL. */
static void lock_writer(struct store *store, const struct store_change *own) {
    assert(!store->forbidden_lock || !lock_is_held(store->forbidden_lock));
    lock_acquire(&store->write_lock);
    if (store->open_change && store->open_change != own)
        split(store->open_change, &store->open_change->failure);
}

/* Deleting */

struct released_range {
    struct queue_link link; /* first, so that free() takes it */
    struct row_keys keys;   /* of whole fixtures, but for what is deleted already */
};

/* Each row may change a few pages, which take room in the log. */
static int64_t rows_at_once(const struct store *store) {
    return store->is_short_of_room ? 32 : 512;
}

static bool run_over(struct store *store, enum query query, int64_t first_key, int64_t last_key,
                     struct diagnostics *diag) {
    struct cursor rows = cursor_over(&store->writer, query, first_key, last_key, diag);
    return cursor_run(&rows);
}

/* Deletes some rows from the end of a range, or passes over a source, and shortens the range. So a
 * copy goes before its source, and a fixture's own row goes after its other rows. */
static bool delete_some(struct store *store, struct row_keys *range, struct diagnostics *diag) {
    struct cursor row =
        cursor_over(&store->writer, QUERY_FIND_LAST_SOURCE, range->first, range->last, diag);
    struct row_keys source = cursor_next(&row) ? store_read_keys(&row) : (struct row_keys){0};
    if (!cursor_close(&row))
        return false;
    if (source.last >= range->last) {
        range->last = source.first - 1;
        return run_over(store, QUERY_RETIRE_LAST, source.first, source.first, diag);
    }
    int64_t first = source.first ? source.last + 1 : range->first;
    bool takes_all = range->last - first < rows_at_once(store);
    if (!takes_all)
        first = range->last - rows_at_once(store) + 1;
    for (enum query query = QUERY_DELETE_FIXTURES; query <= QUERY_DELETE_COOKIES; query++)
        if (!run_over(store, query, first, range->last, diag))
            return false;
    range->last = first - 1;
    /* The fixture at the cut may have lost some rows, so nobody must load it again. */
    return takes_all || run_over(store, QUERY_RETIRE_LAST, range->first, range->last, diag);
}

static struct released_range *range_of(struct queue_link *link) {
    return (struct released_range *)link;
}

void store_release(struct store *store, struct row_keys keys) {
    if (keys.first == 0)
        return;
    pthread_mutex_lock(&store->mutex);
    struct released_range *range = range_of(store->released.last);
    store->released_count += keys.last - keys.first + 1;
    if (range && range->keys.last + 1 == keys.first) {
        range->keys.last = keys.last;
    } else if (range && range->keys.first == keys.last + 1) {
        range->keys.first = keys.first;
    } else if ((range = malloc(sizeof *range))) {
        range->keys = keys;
        queue_append(&store->released, &range->link);
    }
    pthread_mutex_unlock(&store->mutex);
}

int64_t store_count_released(struct store *store) {
    pthread_mutex_lock(&store->mutex);
    int64_t count = store->released_count;
    pthread_mutex_unlock(&store->mutex);
    return count;
}

static bool has_released_rows(struct store *store) {
    pthread_mutex_lock(&store->mutex);
    bool has_some = store->released.first != NULL;
    pthread_mutex_unlock(&store->mutex);
    return has_some;
}

/* With the write lock, which keeps others from taking a range meanwhile. There must be one. */
static bool delete_some_released(struct store *store, int64_t *rows_left,
                                 struct diagnostics *diag) {
    pthread_mutex_lock(&store->mutex);
    struct released_range *range = range_of(queue_pop(&store->released));
    pthread_mutex_unlock(&store->mutex);
    int64_t last_key = range->keys.last;
    bool ok = delete_some(store, &range->keys, diag);
    *rows_left -= last_key - range->keys.last;
    if (!ok || range->keys.last < range->keys.first) {
        free(range);
        return ok;
    }
    pthread_mutex_lock(&store->mutex);
    queue_insert_after(&store->released, NULL, &range->link);
    pthread_mutex_unlock(&store->mutex);
    return true;
}

/* One transaction. */
static bool delete_for_a_while(struct store *store, int64_t *rows_left) {
    struct diagnostics ignored = {0};
    if (!begin_transaction(store, &ignored))
        return false;
    bool ok = true;
    while (ok && *rows_left > 0 && has_released_rows(store)) {
        ok = delete_some_released(store, rows_left, &ignored);
        if (is_due(store))
            break;
    }
    struct cursor drop = cursor_open(&store->writer, QUERY_DROP_EMPTY_RANGES, &ignored);
    return end_transaction(store, ok && cursor_run(&drop), &ignored);
}

void store_delete_released(struct store *store, int64_t since) {
    /* The surplus is for rows that were released outside any change, as by the end of a poll. */
    enum { SURPLUS_ROWS = 2048 };
    int64_t rows_left = store_count_released(store) - since + SURPLUS_ROWS;
    bool ok = true;
    while (ok && rows_left > 0 && has_released_rows(store) && !store->is_interrupted) {
        lock_writer(store, NULL);
        ok = delete_for_a_while(store, &rows_left);
        if (ok && !has_released_rows(store))
            disk_give_back_room(store);
        lock_release(&store->write_lock);
    }
}

void store_delete_leftovers(struct store *store) {
    struct cursor rows =
        cursor_open(&store->writer, QUERY_SELECT_LEFTOVERS, &(struct diagnostics){0});
    while (cursor_next(&rows)) {
        struct row_keys keys = store_read_keys(&rows);
        if (!rows.failed)
            store_release(store, keys);
    }
    cursor_close(&rows);
    store_delete_released(store, 0);
}

/* Changes */

/* A change to a file is not split if it might fill the disk, which could leave no room to delete
 * its rows. One transaction keeps other writers waiting, but leaves nothing behind. Nor is a change
 * to a file's base set split, since that would hide the sources that others put there. */
static bool may_split(const struct store_change *change) {
    const struct store *store = change->store;
    if (store->mode != STORE_SERVE)
        return store->mode == STORE_PRIVATE;
    return strcmp(change->tenant, BASE_SET) != 0 && disk_has_ample_room(store);
}

/* Takes the write lock, whatever this returns, and has the change's transaction open. */
static bool enter(struct store_change *change) {
    struct store *store = change->store;
    if (!change->has_lock)
        lock_writer(store, change);
    change->has_lock = true;
    if (change->failure.count)
        return FAIL_AS(change->diag, change->failure.cause, "%s", change->failure.first);
    if (store->open_change == change)
        return true;
    if (!begin_transaction(store, change->diag))
        return false;
    store->open_change = change;
    change->may_split = may_split(change);
    if (!change->first_key)
        change->first_key = store->last_key + 1;
    return true;
}

static void leave(struct store_change *change) {
    change->has_lock = false;
    lock_release(&change->store->write_lock);
}

static bool make_way(struct store_change *change) {
    if (change->store->is_interrupted)
        return FAIL_STOPPING(change->diag);
    if (!change->may_split || !is_due(change->store))
        return true;
    if (!split(change, change->diag))
        return false;
    leave(change);
    return enter(change);
}

bool store_change_resume(struct store_change *change) {
    bool goes_on = change->first_key != 0;
    return enter(change) && (!goes_on || make_way(change));
}

void store_change_pause(struct store_change *change) {
    if (change->may_split)
        leave(change);
}

bool store_change_end(struct store_change *change, bool keep) {
    struct store *store = change->store;
    if (!keep && !change->first_key && !change->has_lock)
        return false;
    if (!change->has_lock)
        lock_writer(store, change);
    change->has_lock = true;
    keep = keep && enter(change) &&
           (change->may_split || disk_check_reserve(store, change->diag)) &&
           (!change->is_split || unhide(change));
    store->defers_commits = false;
    keep = end_transaction(store, keep, change->diag);
    leave(change);
    return keep;
}

bool store_change_put(struct store_change *change, struct fixture_row *row) {
    assert(change->has_lock);
    /* A retired row is not the tenant's, so half of one would not be hidden. */
    return store_write_rows(change, row, row->is_retired ? NULL : make_way);
}

static struct cursor open_by_id(struct store *store, enum query query, const char *tenant,
                                enum fixture_kind kind, const char *id, struct diagnostics *diag) {
    struct cursor cursor = cursor_open(&store->writer, query, diag);
    cursor_bind_text(&cursor, tenant);
    cursor_bind_text(&cursor, fixture_kind_names[kind]);
    cursor_bind_text(&cursor, id);
    return cursor;
}

bool store_change_find(struct store_change *change, enum fixture_kind kind, const char *id,
                       struct row_keys *out) {
    struct cursor found =
        open_by_id(change->store, QUERY_FIND_ID, change->tenant, kind, id, change->diag);
    *out = cursor_next(&found) ? store_read_keys(&found) : (struct row_keys){0};
    return cursor_close(&found);
}

bool store_change_replace(struct store_change *change, struct fixture_row *row) {
    struct row_keys earlier;
    bool ok = store_change_find(change, row->fixture.kind, row->fixture.id, &earlier);
    while (ok && earlier.first && earlier.last >= earlier.first)
        ok = delete_some(change->store, &earlier, change->diag);
    return ok && store_change_put(change, row);
}

bool store_change_has_key(struct store_change *change, int64_t key, bool *out) {
    struct cursor row = cursor_at(&change->store->writer, QUERY_FIND_KEY, key, change->diag);
    *out = cursor_next(&row);
    return cursor_close(&row);
}

bool store_remove_fixture(struct store *store, const char *tenant, enum fixture_kind kind,
                          const char *id, struct diagnostics *diag) {
    lock_writer(store, NULL);
    bool ok = begin_transaction(store, diag);
    if (ok) {
        struct cursor retire = open_by_id(store, QUERY_RETIRE_ID, tenant, kind, id, diag);
        ok = end_transaction(store, cursor_run(&retire), diag);
    }
    lock_release(&store->write_lock);
    return ok;
}

bool store_remove_tenant(struct store *store, const char *tenant, struct diagnostics *diag) {
    lock_writer(store, NULL);
    bool ok = begin_transaction(store, diag) &&
              end_transaction(store, hide(store, tenant, 0, diag), diag);
    store->was_reset |= ok;
    lock_release(&store->write_lock);
    return ok;
}
