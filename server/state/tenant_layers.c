/* What a tenant sees: its own changes, over the layers of the base set. */
#include "server/state/tenants.h"

#include "util/text/hosts.h"

enum { OWN_LAYER = BASE_LAYERS };

struct place {
    const struct state *state;
    const struct tenant *tenant;
    size_t index;
};

static const struct layer *layer_at(struct place place) {
    return place.index == OWN_LAYER ? &place.tenant->changes
                                    : &place.state->base.layers[place.index];
}

/* For an entry at that place. */
static bool is_shown(const void *context, const void *record) {
    struct place above = *(const struct place *)context;
    const struct entry *entry = record;
    while (above.index++ < OWN_LAYER)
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
        entry = layer_find_in_base(&state->base, kind, id);
    return entry && !entry->is_removed ? entry : NULL;
}

struct entry *tenant_find_match(const struct state *state, const struct tenant *tenant,
                                const char *url) {
    struct entry *match = NULL;
    for (struct place place = {state, tenant, OWN_LAYER + 1}; !match && place.index-- > 0;)
        match = glob_index_find(&layer_at(place)->matches, url, is_shown, &place);
    return match;
}

static bool shows_a_page_of(struct place place, const char *host) {
    struct page_entry *first = map_find(&layer_at(place)->hosts, host);
    for (struct page_entry *page = first; page; page = page->next == first ? NULL : page->next)
        if (is_shown(&place, page->owner))
            return true;
    return false;
}

bool tenant_has_host(const struct state *state, const struct tenant *tenant, const char *host) {
    for (struct place place = {state, tenant, OWN_LAYER + 1}; place.index-- > 0;)
        if (shows_a_page_of(place, host))
            return true;
    return false;
}

const char *tenant_nearest_host(const struct state *state, const struct tenant *tenant,
                                const char *host) {
    const char *nearest = NULL;
    size_t least_distance = HOSTS_UNRELATED;
    for (struct place place = {state, tenant, OWN_LAYER + 1}; place.index-- > 0;) {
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
    for (struct place place = {state, tenant, 0}; place.index <= OWN_LAYER; place.index++) {
        struct layer_walk walk = layer_walk_begin(layer_at(place));
        for (struct entry *entry = layer_walk_next(&walk); entry; entry = layer_walk_next(&walk))
            if (is_shown(&place, entry) && !visit(context, entry))
                return false;
    }
    return true;
}

static void *find_page(void *context, const char *key) {
    const struct tenant_site *view = context;
    return tenant_find(view->state, view->tenant, KIND_PAGE, key);
}

static bool has_responses(void *page) { return ((const struct entry *)page)->script.has_steps_key; }

static bool has_host(void *context, const char *host) {
    const struct tenant_site *view = context;
    return tenant_has_host(view->state, view->tenant, host);
}

static bool read_page(struct fixture *out, void *page, struct arena *arena,
                      struct diagnostics *diag) {
    return entry_read_fixture(out, page, arena, diag);
}

void tenant_site_init(struct tenant_site *out, const struct state *state,
                      const struct tenant *tenant) {
    *out =
        (struct tenant_site){{find_page, has_responses, has_host, read_page, out}, state, tenant};
}
