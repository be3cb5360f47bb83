#include "server/service/changes.h"

#include "server/service/base_changes.h"
#include "server/state/crawler_progress.h"
#include "server/state/entry.h"
#include "server/state/job_jars.h"
#include "server/state/progress.h"

#define MAX_UNWRITTEN_BYTES (4 * MIB)

static bool cast(struct change *change, const struct entry *crawler) {
    const struct call *call = change->call;
    struct members *members = call->service->members;
    const char *tenant = is_for_base_set(call) ? DEFAULT_TENANT : call->tenant;
    return members_prepare(members, &change->cast, tenant, crawler, call->diag) &&
           members_check_room(members, &change->cast, call->diag);
}

bool change_add(struct change *change, struct entry *entry) {
    if (!entry)
        return false;
    if (state_of(change->call)->store) {
        change->unwritten_size += entry_size(entry);
        entry_release(layer_put(&change->unwritten, entry));
    } else {
        entry_release(layer_put(&change->entries, entry));
    }
    if (change->call->service->is_stopping)
        return FAIL_STOPPING(change->call->diag);
    return entry->kind != KIND_CRAWLER || cast(change, entry);
}

static bool begin_or_resume(struct change *change) {
    const struct call *call = change->call;
    if (change->stored.store)
        return store_change_resume(&change->stored, change->unwritten_size);
    struct store_change stored;
    if (!store_change_begin(&stored, state_of(call)->store, stored_name_of(call),
                            change->unwritten_size, call->diag))
        return false;
    change->stored = stored;
    return true;
}

static bool write_entries(struct change *change) {
    if (!begin_or_resume(change))
        return false;
    change->unwritten_size = 0;
    struct layer_walk walk = layer_walk_begin(&change->unwritten);
    for (struct entry *entry = layer_walk_next(&walk); entry; entry = layer_walk_next(&walk)) {
        if (!store_change_yield(&change->stored) || !entry_write(entry, &change->stored))
            return false;
        layer_remove(&change->unwritten, entry);
        entry_release(layer_put(&change->entries, entry));
    }
    return true;
}

bool change_add_fixture(struct change *change, const struct fixture *fixture) {
    if (!change_add(change, entry_new(fixture, change->call->diag)))
        return false;
    if (change->unwritten_size < MAX_UNWRITTEN_BYTES)
        return true;
    return write_entries(change) && store_change_pause(&change->stored);
}

/* Returns whether the database now has the change. */
static bool finish_writing(struct change *change, bool keep) {
    bool ok = keep && write_entries(change);
    return change->stored.store && store_change_end(&change->stored, ok);
}

/* tenant_find looks in `incoming` first, so polls see the whole change as soon as that is set. Its
 * entries can then move into the tenant's layer a few at a time. Those that they replace move into
 * `replaced`. */
static void show(struct change *change, struct tenant *tenant, struct map *replaced) {
    struct state *state = state_of(change->call);
    struct layer_walk walk = layer_walk_begin(&change->entries);
    size_t moved = 0;
    lock_acquire(&state->lock);
    tenant->incoming = &change->entries;
    for (struct entry *entry = layer_walk_next(&walk); entry; entry = layer_walk_next(&walk)) {
        if (entry->kind == KIND_TASK)
            progress_restart(state, tenant, entry->link.key, entry);
        layer_move(&change->entries, &tenant->changes, entry, replaced);
        state_yield(state, ++moved);
    }
    tenant->incoming = NULL;
    lock_release(&state->lock);
}

static void discard(struct store *store, struct map *replaced) {
    struct buffer keys = {0};
    MAP_EACH (struct entry, entry, replaced) {
        if (entry->store)
            buffer_append(&keys, &entry->key, sizeof entry->key);
        entry_release(entry);
    }
    map_free(replaced, NULL);
    if (store)
        store_discard(store, (const int64_t *)(void *)keys.data, keys.size / sizeof(int64_t));
    buffer_free(&keys);
}

static void apply_to_tenant(struct change *change, struct tenant *tenant, struct map *replaced) {
    const struct call *call = change->call;
    MAP_EACH (struct entry, crawler, &change->entries.of[KIND_CRAWLER]) {
        crawler_progress_forget(&tenant->crawlers, crawler->link.key);
    }
    MAP_EACH (struct entry, job, &change->entries.of[KIND_JOB]) {
        job_jar_forget(tenant, job->link.key);
    }
    members_commit_layer(call->service->members, &change->cast, call->tenant, &change->entries);
    show(change, tenant, replaced);
}

/* Nothing here can fail, so memory and database never disagree. A NULL tenant is the base set. */
static void apply(struct change *change, struct tenant *tenant) {
    struct map replaced = {0};
    if (tenant) {
        apply_to_tenant(change, tenant, &replaced);
    } else {
        struct base seeded = {.levels[BASE_SEEDED] = change->entries};
        base_changes_show(change->call->service, &seeded, &change->cast, &replaced);
        change->entries = seeded.levels[BASE_SEEDED];
    }
    discard(state_of(change->call)->store, &replaced);
}

bool change_end(struct change *change, bool keep) {
    bool needs_tenant = keep && !is_for_base_set(change->call);
    struct tenant *tenant = needs_tenant ? service_get_tenant(change->call) : NULL;
    bool takes_effect = needs_tenant ? tenant != NULL : keep;
    if (state_of(change->call)->store && !finish_writing(change, takes_effect))
        takes_effect = false;
    if (takes_effect)
        apply(change, tenant);
    layer_free(&change->entries);
    layer_free(&change->unwritten);
    members_discard(&change->cast);
    return takes_effect;
}

void change_forget_refusals(const struct call *call) {
    struct state *state = state_of(call);
    lock_acquire(&state->lock);
    struct tenant *tenant = map_find(&state->tenants, call->tenant);
    if (tenant)
        conduct_forget_failures(&tenant->conduct);
    lock_release(&state->lock);
}

bool change_base_set(const struct call *call, struct base *change) {
    struct members *members = call->service->members;
    struct new_members cast = {0};
    struct map replaced = {0};
    bool ok = members_prepare_base(members, &cast, change, call->diag) &&
              members_check_room(members, &cast, call->diag);
    if (ok)
        base_changes_show(call->service, change, &cast, &replaced);
    discard(state_of(call)->store, &replaced);
    members_discard(&cast);
    return ok;
}
