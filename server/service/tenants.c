#include "server/service/tenants.h"

#include "server/service/service_internal.h"
#include "server/stated_limits.h"

#include <malloc.h>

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
    service_keep_findings(state, tenant, false);
    tenant_detach(state, tenant);
    tenant_free(tenant);
    return true;
}

static bool make_room(const struct call *call) {
    if (is_default(call->tenant) || !is_full(state_of(call)) || evict_one(call->service, false))
        return true;
    return FAIL_AS(call->diag, CAUSE_CAPACITY,
                   "the limit of %d live tenants is reached, and all have changes; free one with "
                   "POST /t/{tenant}/_mock/reset or all with DELETE /_mock/tenants, or start the "
                   "server with --tenant-ttl",
                   MAX_TENANTS);
}

struct tenant *service_admit_tenant(const struct call *call) {
    struct state *state = state_of(call);
    struct tenant *tenant = tenant_touch(state, call->tenant);
    if (tenant && !tenant->is_provisional)
        return tenant;
    tenant = make_room(call) ? tenant_get(state, call->tenant, call->diag) : NULL;
    if (tenant)
        tenant_set_provisional(state, tenant, false);
    return tenant;
}

struct tenant *service_admit_provisionally(const struct call *call) {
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

struct tenant *service_get_tenant(const struct call *call) {
    assert(workers_is_running(call->service->workers, call->tenant));
    struct state *state = state_of(call);
    lock_acquire(&state->lock);
    struct tenant *tenant = service_admit_tenant(call);
    lock_release(&state->lock);
    return tenant;
}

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
    struct tenant *tenant = service_admit_tenant(call);
    wds_date now = state_now(state);
    if (tenant && frozen)
        clock_set_frozen(&tenant->clock, *frozen, now);
    if (tenant)
        clock_advance(&tenant->clock, advance_sec, now);
    lock_release(&state->lock);
    return tenant != NULL;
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
    bool has_rows = layer_count(&tenant->changes) > 0;
    if (has_rows && !store_remove_tenant(state->store, call->tenant, call->diag))
        return false;
    bool was_large = layer_count(&tenant->changes) > 10000;
    int64_t released = store_count_released(state->store);
    lock_acquire(&state->lock);
    tenant_detach(state, tenant);
    service_keep_findings(state, tenant, true);
    lock_release(&state->lock);
    tenant_free(tenant);
    if (was_large)
        return_memory_to_system();
    store_delete_released(state->store, released);
    return true;
}

bool service_reset(const struct call *call) {
    struct members *members = call->service->members;
    struct new_members joining = {0};
    bool ok = strcmp(call->tenant, DEFAULT_TENANT) != 0 ||
              members_prepare_base(members, &joining, &state_of(call)->base, call->diag);
    ok = ok && remove_tenant(call);
    if (ok)
        members_commit(members, &joining, call->tenant, NULL, NULL);
    members_discard(&joining);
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

/* With the lock. `tenant` may be NULL. */
static bool is_idle(const struct state *state, const struct tenant *tenant, double seconds) {
    return tenant && (double)(state_now(state) - tenant->last_used) >= seconds * WDS_TICKS_PER_SEC;
}

static bool is_named_idle(const struct call *call, double seconds) {
    struct state *state = state_of(call);
    lock_acquire(&state->lock);
    bool result = is_idle(state, map_find(&state->tenants, call->tenant), seconds);
    lock_release(&state->lock);
    return result;
}

struct visit {
    struct call call;
    double idle_sec;
    void (*run)(const struct call *call, void *context);
    void *context;
};

/* The tenant may have been used, or reset, while we waited for its turn. */
static void visit_if_still_idle(void *context) {
    const struct visit *visit = context;
    if (is_named_idle(&visit->call, visit->idle_sec))
        visit->run(&visit->call, visit->context);
}

bool service_each_tenant(const struct call *call, double idle_sec,
                         void (*run)(const struct call *call, void *context), void *context) {
    assert(workers_is_running(call->service->workers, ALL_TENANTS));
    struct visit visit = {*call, idle_sec, run, context};
    struct strings names;
    if (!service_list_tenants(&names, call, PROVISIONAL_TENANTS_TOO))
        return false;
    for (size_t i = 0; i < names.count && call->diag->count == 0; i++) {
        visit.call.tenant = names.items[i];
        if (call->service->is_stopping)
            FAIL_STOPPING(call->diag);
        else if (is_named_idle(&visit.call, idle_sec))
            workers_run_here(call->service->workers, names.items[i], visit_if_still_idle, &visit,
                             call->diag);
    }
    return call->diag->count == 0;
}

static void reset_tenant(const struct call *call, void *context) {
    (void)context;
    service_reset(call);
}

bool service_reset_all(const struct call *call) {
    return service_each_tenant(call, 0, reset_tenant, NULL);
}

/* Whatever fails is tried again by the next sweep. */
static void run_sweep(void *chore) {
    const struct sweep *sweep = CONTAINER_OF(chore, struct sweep, chore);
    struct arena arena = {0};
    struct diagnostics ignored = {0};
    struct call call = {sweep->service, ALL_TENANTS, &arena, &ignored, .has_turn = true};
    service_each_tenant(&call, sweep->idle_sec, reset_tenant, NULL);
    arena_free(&arena);
}

void service_sweep(struct sweep *sweep) {
    struct state *state = &sweep->service->state;
    const struct members *members = sweep->service->members;
    lock_acquire(&state->lock);
    /* A reset would make the base set's Runners leave their groups and run their batches again. */
    if (members && members->base_has_members)
        tenant_touch(state, DEFAULT_TENANT);
    bool is_due = is_idle(state, tenant_next_idle(state, NULL), sweep->idle_sec);
    lock_release(&state->lock);
    if (is_due)
        service_start_chore(sweep->service, &sweep->chore, run_sweep);
}
