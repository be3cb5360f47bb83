/* What a tenant sees: its own changes, over the levels of the base set. */
#include "server/state/tenants.h"

#include "util/text/hosts.h"

enum { OWN_LEVEL = BASE_LEVELS };

struct place {
    const struct state *state;
    const struct tenant *tenant;
    size_t level;
};

static const struct layer *layer_at(struct place place) {
    return place.level == OWN_LEVEL ? &place.tenant->changes
                                    : &place.state->base.levels[place.level];
}

/* For an entry at that place. */
static bool is_shown(const void *context, const void *record) {
    struct place above = *(const struct place *)context;
    const struct entry *entry = record;
    while (above.level++ < OWN_LEVEL)
        if (layer_find(layer_at(above), entry->kind, entry->link.key))
            return false;
    return !entry->is_removed;
}

struct entry *tenant_find(const struct state *state, const struct tenant *tenant,
                          enum fixture_kind kind, const char *id) {
    struct entry *entry = tenant->incoming ? layer_find(tenant->incoming, kind, id) : NULL;
    if (!entry)
        entry = layer_find(&tenant->changes, kind, id);
    if (!entry)
        entry = base_find(&state->base, kind, id);
    return entry && !entry->is_removed ? entry : NULL;
}

struct entry *tenant_find_match(const struct state *state, const struct tenant *tenant,
                                const char *url) {
    struct entry *match = NULL;
    for (struct place place = {state, tenant, OWN_LEVEL + 1}; !match && place.level-- > 0;)
        match = glob_index_find(&layer_at(place)->matches, url, is_shown, &place);
    return match;
}

static bool shows_a_page_of(struct place place, const char *host) {
    struct hosted_page *first = map_find(&layer_at(place)->hosts, host);
    for (struct hosted_page *page = first; page; page = page->next == first ? NULL : page->next)
        if (is_shown(&place, CONTAINER_OF(page, struct page_entry, hosted)->owner))
            return true;
    return false;
}

bool tenant_has_host(const struct state *state, const struct tenant *tenant, const char *host) {
    for (struct place place = {state, tenant, OWN_LEVEL + 1}; place.level-- > 0;)
        if (shows_a_page_of(place, host))
            return true;
    return false;
}

const char *tenant_nearest_host(const struct state *state, const struct tenant *tenant,
                                const char *host) {
    const char *nearest = NULL;
    size_t least_distance = HOSTS_UNRELATED;
    for (struct place place = {state, tenant, OWN_LEVEL + 1}; place.level-- > 0;) {
        MAP_EACH (struct map_link, other, &layer_at(place)->hosts) {
            size_t distance = host_distance(host, other->key);
            if (distance < least_distance && shows_a_page_of(place, other->key)) {
                least_distance = distance;
                nearest = other->key;
            }
        }
    }
    return nearest;
}

bool tenant_each_entry(const struct state *state, const struct tenant *tenant,
                       bool (*visit)(void *context, struct entry *entry), void *context) {
    for (struct place place = {state, tenant, 0}; place.level <= OWN_LEVEL; place.level++) {
        struct layer_walk walk = layer_walk_begin(layer_at(place));
        for (struct entry *entry = layer_walk_next(&walk); entry; entry = layer_walk_next(&walk))
            if (is_shown(&place, entry) && !visit(context, entry))
                return false;
    }
    return true;
}
