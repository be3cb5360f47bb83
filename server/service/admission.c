#include "server/service/admission.h"

#include "server/service/service_internal.h"
#include "server/state/subject.h"
#include "server/state/verdicts.h"
#include "server/stated_limits.h"

static bool is_default(const char *name) { return strcmp(name, DEFAULT_TENANT) == 0; }

/* The default tenant always has room, so it is not counted. */
static bool is_full(const struct state *state) {
    size_t uncounted =
        state->provisional_count + (map_find(&state->tenants, DEFAULT_TENANT) ? 1 : 0);
    return state->tenants.count - uncounted >= MAX_TENANTS;
}

/* Work that starts later must take the lock to find its tenant, so it never sees this one. */
static bool can_give_way(const struct service *service, const struct tenant *tenant) {
    return layer_count(&tenant->changes) == 0 && !is_default(tenant->link.key) &&
           !workers_have_work(service->workers, tenant->link.key);
}

static bool evict_one(struct service *service, bool is_provisional) {
    struct state *state = &service->state;
    struct tenant *tenant = tenant_next_idle(state, NULL);
    while (tenant && (tenant->is_provisional != is_provisional || !can_give_way(service, tenant)))
        tenant = tenant_next_idle(state, tenant);
    if (!tenant)
        return false;
    if (state->keeps_findings)
        verdicts_report_unchanged(state, tenant, subject_keeper(state));
    tenant_evict(state, tenant);
    return true;
}

static bool make_room(const struct call *call) {
    if (is_default(call->tenant) || !is_full(state_of(call)) || evict_one(call->service, false))
        return true;
    return FAIL_AS(
        call->diag, CAUSE_CAPACITY,
        "the limit of %d live tenants is reached, and all have changes; free one with POST "
        "/t/{tenant}/_mock/reset or all with DELETE /_mock/tenants, or give --tenant-ttl",
        MAX_TENANTS);
}

struct tenant *admission_get_tenant(const struct call *call) {
    struct state *state = state_of(call);
    struct tenant *tenant = tenant_touch(state, call->tenant);
    if (tenant && !tenant->is_provisional)
        return tenant;
    tenant = make_room(call) ? tenant_get(state, call->tenant, call->diag) : NULL;
    if (tenant)
        tenant_set_provisional(state, tenant, false);
    return tenant;
}

struct tenant *admission_get_any_tenant(const struct call *call) {
    struct state *state = state_of(call);
    struct tenant *tenant = tenant_touch(state, call->tenant);
    if (tenant)
        return tenant;
    if (state->provisional_count == MAX_PROVISIONAL_TENANTS && !evict_one(call->service, true))
        return NULL;
    tenant = tenant_get(state, call->tenant, call->diag);
    if (tenant)
        tenant_set_provisional(state, tenant, !is_default(call->tenant));
    return tenant;
}
