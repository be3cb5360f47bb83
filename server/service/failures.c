#include "server/service/failures.h"

#include "server/service/service_internal.h"
#include "server/service/tenants.h"
#include "server/stated_limits.h"

#include <stdlib.h>

struct marking {
    const struct call *call;
    const char *message;
    void (*run)(const struct call *call, void *context);
    void *context;
};

static void mark(void *context) {
    const struct marking *marking = context;
    const struct call *call = marking->call;
    struct state *state = state_of(call);
    struct tenant *tenant = service_get_tenant(call);
    char *message = tenant ? malloc(MAX_FAILURE_BYTES) : NULL;
    if (tenant && !message)
        FAIL_NO_MEMORY(call->diag);
    if (!message)
        return;
    finding_abridge(message, MAX_FAILURE_BYTES, marking->message);
    lock_acquire(&state->lock);
    free(tenant->failure);
    tenant->failure = message;
    tenant->failure_number = ++state->last_failure_number;
    lock_release(&state->lock);
    marking->run(call, marking->context);
}

/* The name of the oldest failed tenant if there are too many, or else NULL. */
static const char *find_surplus(const struct call *call) {
    struct state *state = state_of(call);
    const struct tenant *oldest = NULL;
    size_t count = 0;
    lock_acquire(&state->lock);
    MAP_EACH (struct tenant, tenant, &state->tenants) {
        if (!tenant->failure)
            continue;
        count++;
        if (!oldest || tenant->failure_number < oldest->failure_number)
            oldest = tenant;
    }
    const char *name =
        count > MAX_FAILED_TENANTS ? arena_text(call->arena, oldest->link.key) : NULL;
    lock_release(&state->lock);
    return name;
}

static void reset(void *call) { service_reset(call); }

bool service_keep_failure(const struct call *call, const char *message,
                          void (*run)(const struct call *call, void *context), void *context) {
    struct workers *workers = call->service->workers;
    assert(workers_is_running(workers, ALL_TENANTS));
    if (strcmp(call->tenant, DEFAULT_TENANT) == 0)
        return FAIL(
            call->diag,
            "the tenant of a failed test is deleted later, so it cannot be \"" DEFAULT_TENANT
            "\"; add /t/NAME to the address");
    workers_run_here(workers, call->tenant, mark, &(struct marking){call, message, run, context},
                     call->diag);
    /* A reset that fails is tried again after the next test that fails. */
    struct diagnostics ignored = {0};
    struct call surplus = {call->service, NULL, call->arena, &ignored, .has_turn = true};
    while (ignored.count == 0 && (surplus.tenant = find_surplus(call)))
        workers_run_here(workers, surplus.tenant, reset, &surplus, &ignored);
    return call->diag->count == 0;
}

const char *service_read_failure(const struct call *call) {
    struct state *state = state_of(call);
    lock_acquire(&state->lock);
    const char *message = arena_text(call->arena, tenant_view(state, call->tenant)->failure);
    lock_release(&state->lock);
    return message;
}

bool service_is_temporary(const struct service *service) { return service->state.keeps_findings; }
