#include "server/state/tenants.h"

#include "server/rules/attempts.h"
#include "server/state/crawler_progress.h"
#include "server/state/entry.h"
#include "server/state/tasks.h"
#include "util/text/url.h"

#include <stdlib.h>

struct tenant *tenant_get(struct state *state, const char *name, struct diagnostics *diag) {
    assert(lock_is_held(&state->lock));
    struct tenant *tenant = map_find(&state->tenants, name);
    if (tenant)
        return tenant;
    tenant = map_add_new(&state->tenants, name, sizeof *tenant);
    if (!tenant) {
        FAIL_NO_MEMORY(diag);
        return NULL;
    }
    tenant->serial = ++state->last_serial;
    conduct_init(&tenant->conduct, tenant->link.key, &state->finding_totals);
    tenant->last_used = state_now(state);
    queue_append(&state->idle_order, &tenant->in_idle_order);
    return tenant;
}

struct tenant *tenant_touch(struct state *state, const char *name) {
    assert(lock_is_held(&state->lock));
    struct tenant *tenant = map_find(&state->tenants, name);
    if (!tenant)
        return NULL;
    tenant->last_used = state_now(state);
    queue_remove(&state->idle_order, &tenant->in_idle_order);
    queue_append(&state->idle_order, &tenant->in_idle_order);
    return tenant;
}

void tenant_set_provisional(struct state *state, struct tenant *tenant, bool is_provisional) {
    assert(lock_is_held(&state->lock));
    state->provisional_count -= tenant->is_provisional;
    state->provisional_count += is_provisional;
    tenant->is_provisional = is_provisional;
}

struct tenant *tenant_next_idle(const struct state *state, const struct tenant *tenant) {
    assert(lock_is_held(&state->lock));
    struct queue_link *link = tenant ? tenant->in_idle_order.next : state->idle_order.first;
    return link ? CONTAINER_OF(link, struct tenant, in_idle_order) : NULL;
}

const struct tenant *tenant_view(const struct state *state, const char *name) {
    assert(lock_is_held(&state->lock));
    static const struct tenant untouched;
    const struct tenant *tenant = map_find(&state->tenants, name);
    return tenant ? tenant : &untouched;
}

void tenant_detach(struct state *state, struct tenant *tenant) {
    assert(lock_is_held(&state->lock));
    map_remove(&state->tenants, &tenant->link);
    queue_remove(&state->idle_order, &tenant->in_idle_order);
    tenant_set_provisional(state, tenant, false);
    journal_leave_budget(&tenant->journal, &state->journal_budget);
    conduct_leave_totals(&tenant->conduct);
}

void tenant_free(void *record) {
    struct tenant *tenant = record;
    map_free(&tenant->progress, progress_free);
    map_free(&tenant->routes, progress_free_route);
    crawler_progress_forget_all(&tenant->crawlers);
    map_free(&tenant->jars, tenant_free_jar);
    conduct_free(&tenant->conduct);
    journal_free(&tenant->journal);
    layer_free(&tenant->changes);
    free(tenant->failure);
    free(tenant);
}

wds_date tenant_now(const struct state *state, const struct tenant *tenant) {
    assert(lock_is_held(&state->lock));
    return clock_read(&tenant->clock, state_now(state));
}

struct moment tenant_moment_of_use(const struct tenant *tenant) {
    return clock_moment(&tenant->clock, tenant->last_used);
}

/* What a tenant sees: its own changes, over the layers of the base set. */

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

struct route_search {
    const struct state *state;
    const struct tenant *tenant;
    const struct route_request *request;
};

/* Whatever the white space and the case. */
static bool is_same_selector(const char *a, const char *b) {
    static const char spaces[] = " \t\r\n\xC2\xA0"; /* and the bytes of a no-break space */
    for (;; a++, b++) {
        a += strspn(a, spaces);
        b += strspn(b, spaces);
        if (!*a || !ascii_same_letter(*a, *b))
            return *a == *b;
    }
}

static bool has_selector(struct list selections, const char *selector) {
    for (size_t i = 0; i < selections.count; i++)
        if (is_same_selector(((const struct selection *)selections.items[i])->selector, selector))
            return true;
    return false;
}

static bool takes_request(const void *context, const void *record) {
    const struct route_search *search = context;
    const struct entry *route = record;
    const char *selector = entry_selector_of(route);
    return span_is_exactly(fixture_route_of(route->link.key), search->request->name) &&
           (!selector || has_selector(search->request->selections, selector)) &&
           tenant_find(search->state, search->tenant, KIND_ROUTE, route->link.key) == route;
}

/* `layer` may be NULL. */
static struct entry *find_route_in(const struct layer *layer, const struct route_search *search) {
    struct strings urls = search->request->urls;
    struct entry *latest = NULL;
    for (size_t i = 0; layer && layer->of[KIND_ROUTE].count && i < urls.count; i++) {
        struct entry *route = glob_index_find(&layer->routes, urls.items[i], takes_request, search);
        if (route && (!latest || route->load_order > latest->load_order))
            latest = route;
    }
    return latest;
}

/* This may run beside a change that is moving in, whose entries are newer than its layer's. */
struct entry *tenant_find_route(const struct state *state, const struct tenant *tenant,
                                const struct route_request *request) {
    assert(lock_is_held(&state->lock));
    const struct route_search search = {state, tenant, request};
    const struct base *incoming = state->base.incoming;
    struct entry *route = NULL;
    for (struct place place = {state, tenant, OWN_LAYER + 1}; !route && place.index-- > 0;) {
        if (place.index == OWN_LAYER)
            route = find_route_in(tenant->incoming, &search);
        else if (incoming)
            route = find_route_in(&incoming->layers[place.index], &search);
        if (!route)
            route = find_route_in(layer_at(place), &search);
    }
    return route;
}

/* NULL if the layer shows none. */
static struct entry *some_page_of(struct place place, const char *host) {
    struct page_entry *first = map_find(&layer_at(place)->hosts, host);
    for (struct page_entry *page = first; page; page = page->next == first ? NULL : page->next)
        if (is_shown(&place, page->owner))
            return page->owner;
    return NULL;
}

static bool has_host(void *context, const char *host) {
    const struct tenant_site *view = context;
    struct entry *page = NULL;
    for (struct place place = {view->state, view->tenant, OWN_LAYER + 1};
         !page && place.index-- > 0;)
        page = some_page_of(place, host);
    if (page) /* without it, a URL of this host might not get its 404 */
        page->was_used = true;
    return page != NULL;
}

const char *tenant_nearest_host(const struct state *state, const struct tenant *tenant,
                                const char *host) {
    const char *nearest = NULL;
    size_t least_distance = HOSTS_UNRELATED;
    for (struct place place = {state, tenant, OWN_LAYER + 1}; place.index-- > 0;) {
        MAP_EACH (struct map_link, other, &layer_at(place)->hosts) {
            size_t distance = url_host_distance(host, other->key);
            if (distance < least_distance && some_page_of(place, other->key)) {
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

static void *find_hidden_page(void *context, void *record) {
    const struct tenant_site *view = context;
    const struct entry *page = record;
    bool is_below = false;
    for (struct place place = {view->state, view->tenant, OWN_LAYER + 1}; place.index-- > 0;) {
        struct entry *same = layer_find(layer_at(place), KIND_PAGE, page->link.key);
        if (same && is_below)
            return same;
        is_below |= same == page;
    }
    return NULL;
}

static bool has_responses(void *page) { return ((const struct entry *)page)->script.has_steps_key; }

static bool read_page(struct fixture *out, void *page, struct arena *arena,
                      struct diagnostics *diag) {
    ((struct entry *)page)->was_used = true;
    return entry_read_fixture(out, page, arena, diag);
}

void tenant_site_init(struct tenant_site *out, const struct state *state,
                      const struct tenant *tenant) {
    *out = (struct tenant_site){
        {find_page, has_responses, has_host, read_page, find_hidden_page, out}, state, tenant};
}

struct job_jar *tenant_new_jar(const char *job, wds_date now, struct diagnostics *diag) {
    struct job_jar *jar = map_new_with_texts(sizeof *jar, &job, 1);
    if (jar)
        *jar = (struct job_jar){.link.key = job, .cookies.has_caps = true, .since = now};
    else
        FAIL_NO_MEMORY(diag);
    return jar;
}

struct refill {
    struct job_jar *jar;
    struct arena scratch;
    struct diagnostics *diag;
};

static bool take_cookies_of(void *context, struct entry *task) {
    struct refill *refill = context;
    wds_status status;
    if (!entry_is_task_of(task, refill->jar->link.key))
        return true;
    arena_clear(&refill->scratch);
    if (!entry_read_last_status(&status, task, &refill->scratch, refill->diag))
        return false;
    attempts_take_cookies(&refill->jar->cookies, &status, &refill->scratch);
    return !refill->scratch.failed;
}

struct job_jar *tenant_copy_jar(const struct state *state, const struct tenant *tenant,
                                const char *job, wds_date now, struct diagnostics *diag) {
    const struct job_jar *kept = map_find(&tenant->jars, job);
    struct refill refill = {tenant_new_jar(job, kept ? kept->since : now, diag), .diag = diag};
    bool ok = refill.jar != NULL;
    if (ok && kept)
        cookie_jar_copy(&refill.jar->cookies, &kept->cookies, &refill.scratch);
    else if (ok)
        ok = tenant_each_entry(state, tenant, take_cookies_of, &refill);
    if (refill.scratch.failed)
        ok = FAIL_NO_MEMORY(diag);
    arena_free(&refill.scratch);
    if (ok)
        return refill.jar;
    tenant_free_jar(refill.jar);
    return NULL;
}

void tenant_free_jar(void *jar) {
    if (jar)
        cookie_jar_free(&((struct job_jar *)jar)->cookies);
    free(jar);
}

void tenant_keep_jar(struct tenant *tenant, struct job_jar *jar) {
    tenant_forget_jar(tenant, jar->link.key);
    map_add(&tenant->jars, &jar->link);
}

void tenant_forget_jar(struct tenant *tenant, const char *job) {
    struct job_jar *jar = map_find(&tenant->jars, job);
    if (jar)
        map_remove(&tenant->jars, &jar->link);
    tenant_free_jar(jar);
}
