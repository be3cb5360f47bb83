#include "server/service/base_changes.h"

#include "server/state/crawler_progress.h"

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
    for (size_t level = BASE_LEVELS; level-- > 0;) {
        if (layer_find(&view->change->levels[level], KIND_CRAWLER, name))
            return true;
        if (layer_find(&view->state->base.levels[level], KIND_CRAWLER, name))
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

/* base_find looks in `incoming` first, so the entries can move a few at a time. */
static void move_in(struct state *state, struct base *change, struct map *replaced) {
    size_t moved = 0;
    state->base.incoming = change;
    for (size_t level = 0; level < BASE_LEVELS; level++) {
        struct layer *layer = &state->base.levels[level];
        struct layer_walk walk = layer_walk_begin(&change->levels[level]);
        for (struct entry *entry = layer_walk_next(&walk); entry; entry = layer_walk_next(&walk)) {
            layer_move(&change->levels[level], layer, entry, replaced);
            if (entry->is_removed) {
                layer_remove(layer, entry);
                entry_release(entry);
            }
            state_yield(state, ++moved);
        }
    }
    state->base.incoming = NULL;
}

void base_changes_show(struct service *service, struct base *change, struct new_members *cast,
                       struct map *replaced) {
    struct state *state = &service->state;
    if (base_count(change) == 0)
        return;
    workers_pause(service->workers);
    lock_acquire(&state->lock);
    MAP_EACH (struct tenant, tenant, &state->tenants) {
        forget_changed_crawlers(&tenant->crawlers, (struct view){state, tenant, change});
        conduct_forget_failures(&tenant->conduct);
    }
    struct view of_default = {state, tenant_view(state, DEFAULT_TENANT), change};
    members_commit(service->members, cast, DEFAULT_TENANT, changes_crawler, &of_default);
    move_in(state, change, replaced);
    lock_release(&state->lock);
    members_note_base(service->members, &state->base);
    workers_resume(service->workers);
}
