#include "server/state/rereading.h"

#include "server/state/entry.h"

static bool take_fixture(void *context, const struct fixture *fixture) {
    struct rereading *rereading = context;
    struct state *state = rereading->state;
    struct entry *entry = entry_new(fixture, rereading->loader.diag);
    if (!entry)
        return false;
    if (rereading->level == BASE_SITES)
        entry_spool_page(entry, &state->spool,
                         layer_find(&state->base.levels[BASE_SITES], KIND_PAGE, fixture->id));
    entry_release(layer_put(&rereading->change.levels[rereading->level], entry));
    return true;
}

static bool have_same_matches(const struct layer *old, const struct layer *fresh) {
    const struct map_link *a = old->of[KIND_MATCH].first;
    const struct map_link *b = fresh->of[KIND_MATCH].first;
    while (a && b && entry_is_same((const struct entry *)a, (const struct entry *)b)) {
        a = a->next;
        b = b->next;
    }
    return !a && !b;
}

static bool add_removals(struct rereading *rereading, const struct layer *old,
                         struct layer *fresh) {
    struct layer_walk walk = layer_walk_begin(old);
    for (struct entry *entry = layer_walk_next(&walk); entry; entry = layer_walk_next(&walk)) {
        if (layer_find(fresh, entry->kind, entry->link.key))
            continue;
        struct entry *removal = entry_new_removal(entry, rereading->loader.diag);
        if (!removal)
            return false;
        layer_put(fresh, removal);
    }
    return true;
}

/* The order of Matches decides between them, so if any differs, all go in anew. */
static bool keep_differences(struct rereading *rereading, const struct layer *old,
                             struct layer *fresh) {
    bool keeps_matches = !have_same_matches(old, fresh);
    if (!add_removals(rereading, old, fresh))
        return false;
    struct layer_walk walk = layer_walk_begin(fresh);
    for (struct entry *entry = layer_walk_next(&walk); entry; entry = layer_walk_next(&walk)) {
        const struct entry *earlier = layer_find(old, entry->kind, entry->link.key);
        if (!earlier) {
            rereading->added++;
        } else if (entry->is_removed) {
            rereading->removed++;
        } else if (!entry_is_same(entry, earlier)) {
            rereading->changed++;
        } else if (entry->kind != KIND_MATCH || !keeps_matches) {
            layer_remove(fresh, entry);
            entry_release(entry);
        }
    }
    return true;
}

bool rereading_add(struct rereading *rereading, enum base_level level, struct strings paths) {
    struct loader_paths all = {0};
    if (level == BASE_SITES)
        all.sites = paths;
    else
        all.fixtures = paths;
    rereading->level = level;
    rereading->loader.take = take_fixture;
    rereading->loader.context = rereading;
    return loader_read_all(&rereading->loader, all) &&
           keep_differences(rereading, &rereading->state->base.levels[level],
                            &rereading->change.levels[level]);
}
