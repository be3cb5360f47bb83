/* Changes to a store. 002_sources.sql says how one of many transactions is still all or nothing. */
#include "db/discard.h"
#include "db/transaction.h"
#include "db/write_rows.h"

#include <sys/resource.h>
#include <sys/statvfs.h>

/* Rows, indexes and the log take at most about this many times the size of what is put. */
enum { GROWTH_ON_DISK = 8 };
#define SPARE_DISK_BYTES (64 * MIB)

/* A split change that fills the disk could leave no room to delete its own rows. One transaction
 * keeps other writers waiting, but leaves nothing behind. */
static bool has_ample_room(const struct store *store, size_t size) {
    struct statvfs disk;
    struct rlimit file_size;
    if (statvfs(store->file.path, &disk) != 0 || getrlimit(RLIMIT_FSIZE, &file_size) != 0)
        return false;
    return file_size.rlim_cur == RLIM_INFINITY &&
           (uint64_t)disk.f_bavail * disk.f_frsize >= size * GROWTH_ON_DISK + SPARE_DISK_BYTES;
}

bool store_change_begin(struct store_change *change, struct store *store, const char *tenant,
                        size_t size, struct diagnostics *diag) {
    *change = (struct store_change){.store = store, .tenant = tenant, .diag = diag};
    change->may_split = store->mode == STORE_SERVE && has_ample_room(store, size);
    if (!transaction_begin(store, diag))
        return false;
    change->first_key = store->last_key + 1;
    return true;
}

/* Hides the tenant's rows from `first_key` to the newest. */
static bool hide(struct store *store, const char *tenant, int64_t first_key,
                 struct diagnostics *diag) {
    struct cursor range = cursor_open(&store->writer, QUERY_HIDE_RANGE, diag);
    cursor_bind_text(&range, tenant);
    cursor_bind_int(&range, first_key);
    cursor_bind_int(&range, store->last_key);
    return cursor_run(&range);
}

bool store_change_yield(struct store_change *change) {
    struct store *store = change->store;
    if (store->is_interrupted)
        return FAIL_STOPPING(change->diag);
    if (!change->may_split || !transaction_is_due(store))
        return true;
    change->is_split = true;
    return hide(store, change->tenant, change->first_key, change->diag) &&
           transaction_renew(store, change->diag);
}

bool store_change_end(struct store_change *change, bool keep) {
    struct store *store = change->store;
    if (keep && change->is_split)
        keep = discard_range_only(store, change->tenant, change->first_key, change->diag);
    bool is_stored = transaction_end(store, keep, change->diag);
    if (!is_stored && change->is_split)
        discard_range(store, change->tenant, change->first_key, INT64_MAX);
    return is_stored;
}

bool store_change_put(struct store_change *change, struct fixture_row *row) {
    return write_rows(change->store, row, change->diag);
}

static struct cursor open_by_id(struct store *store, enum query query, const char *tenant,
                                enum fixture_kind kind, const char *id, struct diagnostics *diag) {
    struct cursor cursor = cursor_open(&store->writer, query, diag);
    cursor_bind_text(&cursor, tenant);
    cursor_bind_text(&cursor, fixture_kind_names[kind]);
    cursor_bind_text(&cursor, id);
    return cursor;
}

bool store_change_replace(struct store_change *change, struct fixture_row *row) {
    struct cursor found = open_by_id(change->store, QUERY_FIND_ID, row->tenant, row->fixture.kind,
                                     row->fixture.id, change->diag);
    int64_t earlier_key = cursor_next(&found) ? cursor_int(&found) : 0;
    if (!cursor_close(&found))
        return false;
    if (earlier_key && !discard_fixture(change->store, earlier_key, change->diag))
        return false;
    return store_change_put(change, row);
}

bool store_change_has_key(struct store_change *change, int64_t key, bool *out) {
    struct cursor row = cursor_at(&change->store->writer, QUERY_FIND_KEY, key, change->diag);
    *out = cursor_next(&row);
    return cursor_close(&row);
}

bool store_remove_task(struct store *store, const char *tenant, const char *id,
                       struct diagnostics *diag) {
    if (!transaction_begin(store, diag))
        return false;
    struct cursor retire = open_by_id(store, QUERY_RETIRE_ID, tenant, KIND_TASK, id, diag);
    return transaction_end(store, cursor_run(&retire), diag);
}

bool store_remove_tenant(struct store *store, const char *tenant, struct diagnostics *diag) {
    if (!transaction_begin(store, diag))
        return false;
    return transaction_end(store, hide(store, tenant, 0, diag), diag);
}
