#include "server/service/service_internal.h"

#include "server/state/entry.h"

static bool prepare_member(struct change *change, const struct entry *crawler) {
    const struct call *call = change->call;
    struct members *members = call->service->members;
    const char *tenant = is_for_base_set(call) ? DEFAULT_TENANT : call->tenant;
    return members_prepare(members, &change->members, tenant, crawler, call->diag) &&
           members_check_room(members, &change->members, call->diag);
}

static struct store_change *stored_change(struct change *change) {
    const struct call *call = change->call;
    assert(workers_is_running(call->service->workers, call->tenant));
    if (!change->stored.store)
        change->stored =
            (struct store_change){state_of(call)->store, stored_name_of(call), .diag = call->diag};
    return &change->stored;
}

bool change_add(struct change *change, struct entry *entry) {
    if (!entry)
        return false;
    entry_release(layer_put(&change->entries, entry));
    return entry_write(entry, stored_change(change)) &&
           (entry->kind != KIND_CRAWLER || prepare_member(change, entry));
}

static bool add_seeded(struct change *change, const struct fixture *fixture) {
    struct entry *entry = entry_new(fixture, change->call->diag);
    if (entry)
        entry->was_seeded = true;
    return change_add(change, entry);
}

bool change_add_fixture(struct change *change, const struct fixture *given) {
    const struct call *call = change->call;
    if (!page_is_overlay(given))
        return add_seeded(change, given);
    const struct layer *layer = is_for_base_set(call) ? &state_of(call)->base.layers[BASE_SEEDED]
                                                      : &service_view_tenant(call)->changes;
    struct row_keys replaced = entry_keys_of_page(layer_find(layer, KIND_PAGE, given->id));
    struct fixture fixture = *given;
    struct arena scratch = {0};
    bool ok = entry_keep_replaced_page(&fixture, replaced, stored_change(change), &scratch) &&
              add_seeded(change, &fixture);
    arena_free(&scratch);
    return ok;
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

struct view {
    const struct state *state;
    const struct tenant *tenant;
    const struct base *change;
};

/* Whether the change has a crawler of this name that nothing hides from the tenant. */
static bool changes_crawler(const void *context, const char *name) {
    const struct view *view = context;
    if (layer_find(&view->tenant->changes, KIND_CRAWLER, name))
        return false;
    for (size_t which = BASE_LAYERS; which-- > 0;) {
        if (layer_find(&view->change->layers[which], KIND_CRAWLER, name))
            return true;
        if (layer_find(&view->state->base.layers[which], KIND_CRAWLER, name))
            return false;
    }
    return false;
}

static void forget_changed_crawlers(struct map *crawlers, struct view view) {
    MAP_EACH (struct crawler_progress, progress, crawlers) {
        if (changes_crawler(&view, progress->link.key))
            crawler_progress_forget(crawlers, progress->link.key);
    }
}

/* layer_find_in_base looks in `incoming` first, so the entries can move a few at a time. */
static void move_in(struct state *state, struct base *change, struct map *replaced) {
    assert(lock_is_held(&state->lock));
    size_t moved = 0;
    state->base.incoming = change;
    for (size_t which = 0; which < BASE_LAYERS; which++) {
        struct layer *layer = &state->base.layers[which];
        struct layer_walk walk = layer_walk_begin(&change->layers[which]);
        for (struct entry *entry = layer_walk_next(&walk); entry; entry = layer_walk_next(&walk)) {
            layer_move(&change->layers[which], layer, entry, replaced);
            if (entry->is_removed) {
                layer_remove(layer, entry);
                entry_release(entry);
            }
            state_yield(state, ++moved);
        }
    }
    state->base.incoming = NULL;
}

/* Waits until no tenant's turn is under way, and then shows the whole change at once, which empties
 * it. Polls are answered throughout. */
static void show_in_base_set(struct service *service, struct base *change,
                             struct new_members *added, struct map *replaced) {
    struct state *state = &service->state;
    assert(workers_is_running(service->workers, ALL_TENANTS));
    if (layer_count_base(change) == 0)
        return;
    workers_pause(service->workers);
    lock_acquire(&state->lock);
    MAP_EACH (struct tenant, tenant, &state->tenants) {
        forget_changed_crawlers(&tenant->crawlers, (struct view){state, tenant, change});
        conduct_forget_failures(&tenant->conduct);
    }
    struct view of_default = {state, tenant_view(state, DEFAULT_TENANT), change};
    members_commit(service->members, added, DEFAULT_TENANT, changes_crawler, &of_default);
    move_in(state, change, replaced);
    lock_release(&state->lock);
    members_note_base(service->members, &state->base);
    workers_resume(service->workers);
}

static void release_entry(void *entry) { entry_release(entry); }

static void apply_to_tenant(struct change *change, struct tenant *tenant, struct map *replaced) {
    const struct call *call = change->call;
    MAP_EACH (struct entry, crawler, &change->entries.of[KIND_CRAWLER]) {
        crawler_progress_forget(&tenant->crawlers, crawler->link.key);
    }
    MAP_EACH (struct entry, job, &change->entries.of[KIND_JOB]) {
        tenant_forget_jar(tenant, job->link.key);
    }
    members_commit_layer(call->service->members, &change->members, call->tenant, &change->entries);
    show(change, tenant, replaced);
}

/* Nothing here can fail, so memory and database never disagree. A NULL tenant is the base set. */
static void apply(struct change *change, struct tenant *tenant, struct map *replaced) {
    if (tenant) {
        apply_to_tenant(change, tenant, replaced);
    } else {
        struct base seeded = {.layers[BASE_SEEDED] = change->entries};
        show_in_base_set(change->call->service, &seeded, &change->members, replaced);
        change->entries = seeded.layers[BASE_SEEDED];
    }
}

bool change_end(struct change *change, bool keep) {
    bool needs_tenant = keep && !is_for_base_set(change->call);
    struct tenant *tenant = needs_tenant ? service_get_tenant(change->call) : NULL;
    bool takes_effect = needs_tenant ? tenant != NULL : keep;
    struct store *store = state_of(change->call)->store;
    takes_effect = store_change_end(stored_change(change), takes_effect);
    struct map replaced = {0};
    if (takes_effect)
        apply(change, tenant, &replaced);
    int64_t released = store_count_released(store);
    map_free(&replaced, release_entry);
    layer_free(&change->entries);
    members_discard(&change->members);
    store_delete_released(store, released);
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
    struct new_members added = {0};
    struct map replaced = {0};
    bool ok = members_prepare_base(members, &added, change, call->diag) &&
              members_check_room(members, &added, call->diag);
    if (ok)
        show_in_base_set(call->service, change, &added, &replaced);
    map_free(&replaced, release_entry);
    members_discard(&added);
    return ok;
}
