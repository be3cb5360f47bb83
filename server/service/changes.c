#include "server/service/changes.h"

#include "server/state/crawler_progress.h"
#include "server/state/entry_content.h"
#include "server/state/progress.h"

bool change_add(struct change *change, struct entry *entry) {
    if (!entry)
        return false;
    change->size += entry_size(entry);
    entry_release(layer_put(&change->entries, entry));
    if (change->call->service->is_stopping)
        return FAIL_STOPPING(change->call->diag);
    return true;
}

bool change_add_fixture(struct change *change, const struct fixture *fixture) {
    return change_add(change, entry_new(fixture, change->call->diag));
}

static bool store_entries(struct change *change, struct store *store) {
    const struct call *call = change->call;
    struct store_change stored;
    if (!store_change_begin(&stored, store, call->tenant, change->size, call->diag))
        return false;
    bool ok = true;
    struct layer_walk walk = layer_walk_begin(&change->entries);
    for (struct entry *entry = layer_walk_next(&walk); ok && entry; entry = layer_walk_next(&walk))
        ok = store_change_yield(&stored) && entry_write(entry, &stored, change->job);
    return store_change_end(&stored, ok);
}

/* Polls see the whole change from the moment that it is `incoming`. So its entries can move into
 * the tenant's layer a few at a time. Those that they replace move into `replaced`. */
static void show(struct change *change, struct tenant *tenant, struct map *replaced) {
    struct state *state = state_of(change->call);
    struct layer_walk walk = layer_walk_begin(&change->entries);
    size_t moved = 0;
    lock_acquire(&state->lock);
    tenant->incoming = &change->entries;
    for (struct entry *entry = layer_walk_next(&walk); entry; entry = layer_walk_next(&walk)) {
        if (entry->kind == KIND_TASK)
            progress_restart(state, tenant, entry->link.key, entry);
        layer_remove(&change->entries, entry);
        struct entry *old = layer_put(&tenant->changes, entry);
        if (old)
            map_add(replaced, &old->link);
        state_yield(state, ++moved);
    }
    tenant->incoming = NULL;
    lock_release(&state->lock);
}

static void discard(struct store *store, struct map *replaced) {
    struct buffer keys = {0};
    MAP_EACH (struct entry, entry, replaced) {
        if (store)
            buffer_append(&keys, &entry->key, sizeof entry->key);
        entry_release(entry);
    }
    map_free(replaced, NULL);
    if (store)
        store_discard(store, (const int64_t *)(void *)keys.data, keys.size / sizeof(int64_t));
    buffer_free(&keys);
}

static bool apply(struct change *change) {
    struct store *store = state_of(change->call)->store;
    struct tenant *tenant = service_get_tenant(change->call);
    if (!tenant)
        return false;
    if (store && !store_entries(change, store))
        return false;
    /* Nothing below can fail, so memory and database never disagree. */
    MAP_EACH (struct entry, crawler, &change->entries.of[KIND_CRAWLER]) {
        crawler_progress_forget(&tenant->crawlers, crawler->link.key);
    }
    struct map replaced = {0};
    show(change, tenant, &replaced);
    discard(store, &replaced);
    return true;
}

bool change_end(struct change *change, bool keep) {
    bool took_effect = keep && apply(change);
    layer_free(&change->entries);
    return took_effect;
}
