#include "server/service/tenants.h"

#include "server/service/admission.h"
#include "server/service/cluster/members.h"
#include "server/service/service_internal.h"
#include "server/state/entry.h"
#include "server/state/subject.h"
#include "server/state/verdicts.h"

#include <malloc.h>

void service_touch_tenant(const struct call *call) {
    struct state *state = state_of(call);
    lock_acquire(&state->lock);
    tenant_touch(state, call->tenant);
    lock_release(&state->lock);
}

struct clock_reading service_read_clock(const struct call *call) {
    struct state *state = state_of(call);
    lock_acquire(&state->lock);
    const struct tenant *tenant = tenant_view(state, call->tenant);
    struct clock_reading reading = {tenant_now(state, tenant), tenant->clock.frozen};
    lock_release(&state->lock);
    return reading;
}

bool service_set_clock(const struct call *call, const bool *frozen, double advance_sec) {
    struct state *state = state_of(call);
    lock_acquire(&state->lock);
    struct tenant *tenant = admission_get_tenant(call);
    wds_date now = state_now(state);
    if (tenant && frozen)
        clock_set_frozen(&tenant->clock, *frozen, now);
    if (tenant)
        clock_advance(&tenant->clock, advance_sec, now);
    lock_release(&state->lock);
    return tenant != NULL;
}

/* From here on, the tenant's name means a new, empty one. */
static void detach(struct service *service, struct tenant *tenant) {
    struct state *state = &service->state;
    pthread_mutex_lock(&service->reset_mutex);
    lock_acquire(&state->lock);
    tenant_detach(state, tenant);
    if (state->keeps_findings)
        verdicts_report(state, tenant, subject_keeper(state));
    lock_release(&state->lock);
    pthread_mutex_unlock(&service->reset_mutex);
}

static bool is_large(const struct layer *layer) {
    size_t size = 0;
    struct layer_walk walk = layer_walk_begin(layer);
    for (struct entry *entry = layer_walk_next(&walk); entry; entry = layer_walk_next(&walk)) {
        size += entry_size(entry);
        if (size > 16 * MIB)
            return true;
    }
    return false;
}

/* Otherwise glibc keeps freed memory for the thread that had it. */
static void return_memory_to_system(void) {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

static bool remove_tenant(const struct call *call) {
    struct state *state = state_of(call);
    lock_acquire(&state->lock);
    struct tenant *tenant = map_find(&state->tenants, call->tenant);
    lock_release(&state->lock);
    if (!tenant)
        return true;
    bool has_rows = state->store && layer_count(&tenant->changes) > 0;
    if (has_rows && !store_remove_tenant(state->store, call->tenant, call->diag))
        return false;
    bool was_large = is_large(&tenant->changes);
    detach(call->service, tenant);
    tenant_release(state, tenant);
    if (was_large)
        return_memory_to_system();
    if (has_rows)
        store_discard_tenant(state->store, call->tenant);
    return true;
}

bool service_reset(const struct call *call) {
    struct members *members = call->service->members;
    struct new_members cast = {0};
    bool ok = strcmp(call->tenant, DEFAULT_TENANT) != 0 ||
              members_prepare_base(members, &cast, &state_of(call)->base, call->diag);
    ok = ok && remove_tenant(call);
    if (ok)
        members_commit(members, &cast, call->tenant, NULL, NULL);
    members_discard(&cast);
    return ok;
}

bool service_list_tenants(struct strings *out, const struct call *call, enum tenant_choice choice) {
    struct state *state = state_of(call);
    lock_acquire(&state->lock);
    *out = (struct strings){arena_array(call->arena, state->tenants.count, sizeof(char *)), 0};
    MAP_EACH (struct tenant, tenant, &state->tenants) {
        if (out->items && (choice == PROVISIONAL_TENANTS_TOO || !tenant->is_provisional))
            out->items[out->count++] = arena_text(call->arena, tenant->link.key);
    }
    lock_release(&state->lock);
    if (call->arena->failed)
        return FAIL_NO_MEMORY(call->diag);
    return true;
}
