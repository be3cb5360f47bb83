#include "server/service/fixtures.h"

#include "server/fixtures/page_reader.h"
#include "server/service/changes.h"
#include "server/state/entry.h"
#include "server/state/progress.h"
#include "server/state/tenants.h"

static struct entry *find_by_id(const struct call *call, enum fixture_kind kind, const char *id) {
    const struct state *state = state_of(call);
    if (is_for_base_set(call))
        return layer_find(&state->base.levels[BASE_SEEDED], kind, id);
    return tenant_find(state, service_view_tenant(call), kind, id);
}

/* A URL also finds the file that a mirror has for it. */
static struct entry *find_page(const struct call *call, const char *written) {
    const char *key = page_reader_key_of(written, call->arena);
    struct entry *page = key ? find_by_id(call, KIND_PAGE, key) : NULL;
    if (page || is_for_base_set(call))
        return page;
    struct tenant_site view;
    tenant_site_init(&view, state_of(call), service_view_tenant(call));
    return page_find(&view.site, written, call->arena);
}

/* NULL after an error. */
static struct entry *find(const struct call *call, enum fixture_kind kind, const char *id) {
    struct entry *entry = kind == KIND_PAGE ? find_page(call, id) : find_by_id(call, kind, id);
    if (entry)
        return entry;
    if (is_for_base_set(call))
        FAIL_AS(call->diag, CAUSE_NOT_FOUND, "no %s \"%.200s\" was seeded into the base set",
                fixture_kind_names[kind], id);
    else if (kind == KIND_TASK)
        service_fail_not_stored(call, id);
    else
        FAIL_AS(call->diag, CAUSE_NOT_FOUND, "there is no %s \"%.200s\" in tenant \"%s\"",
                fixture_kind_names[kind], id, call->tenant);
    return NULL;
}

bool service_read_fixture(struct fixture *out, const struct call *call, enum fixture_kind kind,
                          const char *id) {
    const struct entry *entry = find(call, kind, id);
    return entry && entry_read_fixture(out, entry, call->arena, call->diag);
}

static bool remove_row(const struct call *call, const struct entry *entry) {
    struct store *store = state_of(call)->store;
    return !store || store_remove_fixture(store, stored_name_of(call), entry->kind, entry->link.key,
                                          call->diag);
}

static bool remove_from_base_set(const struct call *call, const struct entry *entry) {
    struct entry *removal = entry_new_removal(entry, call->diag);
    if (!removal)
        return false;
    struct base change = {0};
    layer_put(&change.levels[BASE_SEEDED], removal);
    bool ok = remove_row(call, entry) && change_base_set(call, &change);
    base_free(&change);
    return ok;
}

static bool hide(const struct call *call, const struct entry *entry) {
    struct change change = {.call = call};
    return change_end(&change, change_add(&change, entry_new_removal(entry, call->diag)));
}

static bool remove_own(const struct call *call, struct entry *entry) {
    struct state *state = state_of(call);
    if (!remove_row(call, entry))
        return false;
    lock_acquire(&state->lock);
    struct tenant *tenant = map_find(&state->tenants, call->tenant);
    if (entry->kind == KIND_TASK)
        progress_restart(state, tenant, entry->link.key, NULL);
    layer_remove(&tenant->changes, entry);
    lock_release(&state->lock);
    if (state->store)
        store_discard(state->store, &entry->key, 1);
    entry_release(entry);
    return true;
}

bool service_remove_fixture(const struct call *call, enum fixture_kind kind, const char *id) {
    struct entry *entry = find(call, kind, id);
    if (!entry)
        return false;
    if (is_for_base_set(call))
        return remove_from_base_set(call, entry);
    if (kind == KIND_ROUTE)
        change_forget_refusals(call);
    if (base_find(&state_of(call)->base, kind, entry->link.key))
        return hide(call, entry);
    return remove_own(call, entry);
}
