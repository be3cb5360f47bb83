/* Changes to a store. A change may be split into several transactions; 002_sources.sql says how it
 * is still all or nothing. */
#include "db/discard.h"
#include "db/room.h"
#include "db/transaction.h"
#include "db/write_rows.h"

bool store_change_begin(struct store_change *change, struct store *store, const char *tenant,
                        size_t size, struct diagnostics *diag) {
    *change = (struct store_change){.store = store, .tenant = tenant, .diag = diag};
    /* A change is not split if it might fill the disk, which could leave no room to delete its
     * rows. One transaction keeps other writers waiting, but leaves nothing behind. A change to the
     * base set is never split, since that would hide the retired copies that others put there. */
    change->may_split =
        store->mode == STORE_SERVE && strcmp(tenant, BASE_SET) != 0 && room_is_ample(store, size);
    if (!transaction_begin(store, diag))
        return false;
    change->first_key = store->last_key + 1;
    return true;
}

bool store_change_yield(struct store_change *change) {
    struct store *store = change->store;
    if (store->is_interrupted)
        return FAIL_STOPPING(change->diag);
    if (!change->may_split || !transaction_is_due(store))
        return true;
    change->is_split = true;
    return transaction_hide(store, change->tenant, change->first_key, change->diag) &&
           transaction_renew(store, change->diag);
}

bool store_change_pause(struct store_change *change) {
    if (!change->may_split)
        return true;
    change->is_split = true;
    change->is_paused = true;
    bool is_hidden =
        transaction_hide(change->store, change->tenant, change->first_key, change->diag);
    return transaction_end(change->store, is_hidden, change->diag);
}

bool store_change_resume(struct store_change *change, size_t size) {
    if (!change->is_paused)
        return true;
    change->may_split = room_is_ample(change->store, size);
    change->is_paused = !transaction_begin(change->store, change->diag);
    return !change->is_paused;
}

bool store_change_end(struct store_change *change, bool keep) {
    struct store *store = change->store;
    if (store->mode == STORE_SEED)
        store->defers_commits = false;
    if (keep && !change->may_split)
        keep = room_check_reserve(store, change->diag);
    if (keep && change->is_split)
        keep = transaction_unhide(store, change->tenant, change->first_key, change->diag);
    bool is_stored = !change->is_paused && transaction_end(store, keep, change->diag);
    if (!is_stored && change->is_split)
        discard_range(store, change->tenant, change->first_key, INT64_MAX);
    return is_stored;
}

static bool yield_within_fixture(void *change) { return store_change_yield(change); }

bool store_change_put(struct store_change *change, struct fixture_row *row) {
    /* A retired copy is not the tenant's, so half of one would not be hidden. */
    bool may_yield = change->may_split && !row->is_retired;
    return write_rows(change->store, row, may_yield ? yield_within_fixture : NULL, change,
                      change->diag);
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

bool store_remove_fixture(struct store *store, const char *tenant, enum fixture_kind kind,
                          const char *id, struct diagnostics *diag) {
    if (!transaction_begin(store, diag))
        return false;
    struct cursor retire = open_by_id(store, QUERY_RETIRE_ID, tenant, kind, id, diag);
    return transaction_end(store, cursor_run(&retire), diag);
}

bool store_remove_tenant(struct store *store, const char *tenant, struct diagnostics *diag) {
    if (!transaction_begin(store, diag))
        return false;
    return transaction_end(store, transaction_hide(store, tenant, 0, diag), diag);
}
