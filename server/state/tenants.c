#include "server/state/tenants.h"

#include "server/state/crawler_progress.h"
#include "server/state/job_jars.h"
#include "server/state/progress.h"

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
    for (size_t i = 0; i < OPERATION_COUNT; i++)
        entry_release(tenant->routes[i].route);
    crawler_progress_forget_all(&tenant->crawlers);
    map_free(&tenant->jars, job_jar_free);
    conduct_free(&tenant->conduct);
    journal_free(&tenant->journal);
    layer_free(&tenant->changes);
    free(tenant);
}

wds_date tenant_now(const struct state *state, const struct tenant *tenant) {
    assert(lock_is_held(&state->lock));
    return clock_read(&tenant->clock, state_now(state));
}

struct moment tenant_moment_of_use(const struct tenant *tenant) {
    return clock_moment(&tenant->clock, tenant->last_used);
}
