#include "db/discard.h"

#include "db/room.h"
#include "db/transaction.h"

/* Rows are deleted about this many at a time. Each may change a few pages, which take room in the
 * log. */
static int64_t rows_at_once(const struct store *store) {
    return store->is_short_of_room ? 32 : 512;
}

static bool check_keys(struct store *store, int64_t first_key, int64_t last_key,
                       struct diagnostics *diag) {
    if (first_key <= 0 || last_key < first_key || last_key - first_key > INT32_MAX)
        return db_fail_damaged(&store->writer, "a key is out of range", diag);
    return true;
}

static bool run_over(struct store *store, enum query query, int64_t first_key, int64_t last_key,
                     struct diagnostics *diag) {
    struct cursor rows = cursor_over(&store->writer, query, first_key, last_key, diag);
    return cursor_run(&rows);
}

/* Every row but those of the fixtures themselves. */
static bool delete_content(struct store *store, int64_t first_key, int64_t last_key,
                           struct diagnostics *diag) {
    for (enum query query = QUERY_DELETE_STEPS; query <= QUERY_DELETE_COOKIES; query++)
        if (!run_over(store, query, first_key, last_key, diag))
            return false;
    return true;
}

static bool delete_rows(struct store *store, int64_t first_key, int64_t last_key,
                        struct diagnostics *diag) {
    return check_keys(store, first_key, last_key, diag) &&
           delete_content(store, first_key, last_key, diag) &&
           run_over(store, QUERY_DELETE_FIXTURES, first_key, last_key, diag);
}

static bool yield(struct store *store, struct diagnostics *diag) {
    return !transaction_is_due(store) || transaction_renew(store, diag);
}

/* Deletes all but the last few rows of large fixtures, and lets other writers in meanwhile. The
 * fixtures must be hidden or retired. */
static bool whittle_down(struct store *store, int64_t first_key, int64_t last_key,
                         struct diagnostics *diag) {
    if (!check_keys(store, first_key, last_key, diag))
        return false;
    int64_t rows = rows_at_once(store);
    for (int64_t end = last_key; end - first_key > 2 * rows; end -= rows)
        if (!delete_content(store, end - rows + 1, end, diag) || !yield(store, diag))
            return false;
    return true;
}

struct found {
    bool exists, is_retired, is_source;
    int64_t last_key, source_key;
};

static bool find(struct found *out, struct store *store, int64_t key, struct diagnostics *diag) {
    struct cursor row = cursor_at(&store->writer, QUERY_FIND_KEY, key, diag);
    *out = (struct found){.exists = cursor_next(&row)};
    if (out->exists) {
        out->last_key = cursor_int(&row);
        out->source_key = cursor_int(&row);
        out->is_retired = cursor_int(&row) != 0;
        out->is_source = cursor_int(&row) != 0;
    }
    return cursor_close(&row);
}

/* A retired source goes with the last task that refers to it. `key` may be 0. */
static bool release_source(struct store *store, int64_t key, struct diagnostics *diag) {
    struct found source;
    if (key == 0)
        return true;
    if (!find(&source, store, key, diag))
        return false;
    if (!source.is_retired || source.is_source)
        return true;
    return delete_rows(store, key, source.last_key, diag) &&
           release_source(store, source.source_key, diag);
}

static bool retire(struct store *store, int64_t key, struct diagnostics *diag) {
    struct cursor row = cursor_at(&store->writer, QUERY_RETIRE_KEY, key, diag);
    return cursor_run(&row);
}

static bool discard(struct store *store, int64_t key, bool may_yield, struct diagnostics *diag) {
    struct found found;
    if (!find(&found, store, key, diag))
        return false;
    if (!found.exists)
        return true;
    if (found.is_source)
        return retire(store, key, diag);
    if (may_yield && found.last_key > key + rows_at_once(store)) {
        if (!retire(store, key, diag) || !whittle_down(store, key, found.last_key, diag))
            return false;
    }
    return delete_rows(store, key, found.last_key, diag) &&
           release_source(store, found.source_key, diag);
}

bool discard_fixture(struct store *store, int64_t key, struct diagnostics *diag) {
    return discard(store, key, false, diag);
}

void store_discard(struct store *store, const int64_t *keys, size_t count) {
    struct diagnostics ignored = {0};
    if (count == 0 || !transaction_begin(store, &ignored))
        return;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = discard(store, keys[i], true, &ignored) && yield(store, &ignored);
    transaction_end(store, ok, &ignored);
}

/* Fixtures of one tenant whose keys follow each other, and which have the same source or none. */
struct run {
    int64_t first_key, last_key, source_key; /* first_key is 0 if there is none */
};

static bool find_run(struct run *out, struct store *store, const char *tenant, int64_t first_key,
                     int64_t last_key, struct diagnostics *diag) {
    struct cursor rows = cursor_open(&store->writer, QUERY_SELECT_RANGE, diag);
    cursor_bind_text(&rows, tenant);
    cursor_bind_int(&rows, first_key);
    cursor_bind_int(&rows, last_key);
    *out = (struct run){0};
    while (out->last_key - out->first_key < rows_at_once(store) && cursor_next(&rows)) {
        struct run next;
        next.first_key = cursor_int(&rows);
        next.last_key = cursor_int(&rows);
        next.source_key = cursor_int(&rows);
        if (next.first_key <= 0 || next.last_key < next.first_key)
            cursor_fail_damaged(&rows, "a key is out of range");
        else if (out->first_key == 0)
            *out = next;
        else if (next.first_key - 1 == out->last_key && next.source_key == out->source_key)
            out->last_key = next.last_key;
        else
            break;
    }
    return cursor_close(&rows);
}

static bool delete_range(struct store *store, const char *tenant, int64_t first_key,
                         int64_t last_key, struct diagnostics *diag) {
    for (;;) {
        struct run run;
        if (!find_run(&run, store, tenant, first_key, last_key, diag))
            return false;
        if (run.first_key == 0)
            break;
        if (!whittle_down(store, run.first_key, run.last_key, diag) ||
            !delete_rows(store, run.first_key, run.last_key, diag) ||
            !release_source(store, run.source_key, diag) || !yield(store, diag))
            return false;
    }
    return transaction_unhide(store, tenant, first_key, diag);
}

bool discard_range(struct store *store, const char *tenant, int64_t first_key, int64_t last_key) {
    struct diagnostics ignored = {0};
    if (!transaction_begin(store, &ignored))
        return false;
    bool ok = delete_range(store, tenant, first_key, last_key, &ignored);
    return transaction_end(store, ok, &ignored);
}

void store_discard_tenant(struct store *store, const char *tenant) {
    if (discard_range(store, tenant, 0, INT64_MAX))
        room_shrink_file(store);
}

/* True if no range is left. */
static bool discard_hidden_ranges(struct store *store) {
    struct diagnostics ignored = {0};
    struct arena arena = {0};
    bool ok = true;
    for (bool has_range = true; ok && has_range;) {
        struct cursor row = cursor_open(&store->writer, QUERY_SELECT_HIDDEN_RANGE, &ignored);
        has_range = cursor_next(&row);
        const char *tenant = has_range ? cursor_text(&row, &arena) : NULL;
        int64_t first_key = has_range ? cursor_int(&row) : 0;
        int64_t last_key = has_range ? cursor_int(&row) : 0;
        ok = cursor_close(&row);
        if (ok && has_range)
            ok = discard_range(store, tenant, first_key, last_key);
    }
    arena_free(&arena);
    return ok;
}

void discard_leftovers(struct store *store) {
    /* Otherwise a hidden row could be taken to replace one that counts. */
    if (!discard_hidden_ranges(store))
        return;
    struct diagnostics ignored = {0};
    struct buffer keys = {0};
    struct cursor rows = cursor_open(&store->writer, QUERY_SELECT_LEFTOVERS, &ignored);
    while (cursor_next(&rows)) {
        int64_t key = cursor_int(&rows);
        buffer_append(&keys, &key, sizeof key);
    }
    cursor_close(&rows);
    store_discard(store, (const int64_t *)(void *)keys.data, keys.size / sizeof(int64_t));
    buffer_free(&keys);
}
