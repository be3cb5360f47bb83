#include "server/service/sweep.h"

#include "server/service/cluster/members.h"
#include "server/service/service_internal.h"
#include "server/service/tenants.h"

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

struct reset {
    struct call call;
    double idle_sec;
};

/* The tenant may have been used while we waited for its turn. */
static void reset_if_still_idle(void *context) {
    const struct reset *reset = context;
    if (is_named_idle(&reset->call, reset->idle_sec))
        service_reset(&reset->call);
}

static bool reset_idle_ones(const struct call *call, double idle_sec) {
    struct reset reset = {*call, idle_sec};
    struct strings names;
    if (!service_list_tenants(&names, call, PROVISIONAL_TENANTS_TOO))
        return false;
    for (size_t i = 0; i < names.count && call->diag->count == 0; i++) {
        reset.call.tenant = names.items[i];
        if (call->service->is_stopping)
            FAIL_STOPPING(call->diag);
        else if (is_named_idle(&reset.call, idle_sec))
            workers_run_here(call->service->workers, names.items[i], reset_if_still_idle, &reset,
                             call->diag);
    }
    return call->diag->count == 0;
}

bool sweep_all_tenants(const struct call *call) { return reset_idle_ones(call, 0); }

/* Whatever fails is tried again by the next sweep. */
static void run_sweep(void *context) {
    const struct sweep *sweep = context;
    struct arena arena = {0};
    struct diagnostics ignored = {0};
    struct call call = {sweep->service, ALL_TENANTS, &arena, &ignored, .has_turn = true};
    reset_idle_ones(&call, sweep->idle_sec);
    arena_free(&arena);
}

void sweep_idle_tenants(struct sweep *sweep) {
    struct state *state = &sweep->service->state;
    const struct members *members = sweep->service->members;
    lock_acquire(&state->lock);
    /* A reset would make the base set's Runners leave their groups and run their batches again. */
    if (members && members->base_has_members)
        tenant_touch(state, DEFAULT_TENANT);
    bool is_due = is_idle(state, tenant_next_idle(state, NULL), sweep->idle_sec);
    lock_release(&state->lock);
    if (is_due)
        service_start_chore(sweep->service, &sweep->chore, run_sweep, sweep);
}
