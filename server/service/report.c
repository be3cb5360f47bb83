#include "server/service/report.h"

#include "server/service/admission.h"
#include "server/service/service_internal.h"
#include "server/state/subject.h"
#include "server/state/verdicts.h"
#include "server/state/watch.h"

void service_report(const struct call *call, struct finding_sink sink) {
    struct state *state = state_of(call);
    lock_acquire(&state->lock);
    const struct tenant *tenant = tenant_view(state, call->tenant);
    verdicts_report(state, tenant, sink);
    if (strcmp(call->tenant, DEFAULT_TENANT) == 0)
        verdicts_report_base_set(state, tenant, DEFAULT_TENANT, sink);
    lock_release(&state->lock);
}

void service_log_finding(const struct call *call, struct finding finding) {
    struct state *state = state_of(call);
    finding.request = call->request;
    lock_acquire(&state->lock);
    struct tenant *tenant = admission_get_any_tenant(call);
    if (tenant)
        subject_log(state, tenant, &finding);
    lock_release(&state->lock);
}

void service_suspect(const struct call *call, const char *key, enum suspicion_change change,
                     struct finding warning) {
    struct state *state = state_of(call);
    warning.request = call->request;
    lock_acquire(&state->lock);
    struct tenant *tenant = map_find(&state->tenants, call->tenant);
    if (tenant)
        watch_suspect(state, tenant, key, change, &warning);
    lock_release(&state->lock);
}

struct report_part {
    const struct tenant *tenant; /* NULL: the base set */
    struct finding_sink sink;
};

static bool report_part(const struct call *call, void *context) {
    const struct report_part *part = context;
    struct state *state = state_of(call);
    lock_acquire(&state->lock);
    if (part->tenant)
        verdicts_report(state, part->tenant, part->sink);
    else
        verdicts_report_base_set(state, tenant_view(state, DEFAULT_TENANT), DEFAULT_TENANT,
                                 part->sink);
    lock_release(&state->lock);
    return true;
}

/* With the lock: every live tenant, each with a hold, so that one that is reset meanwhile is still
 * there. */
static struct tenant **hold_tenants(const struct call *call, size_t *count) {
    struct state *state = state_of(call);
    *count = 0;
    struct tenant **tenants = arena_array(call->arena, state->tenants.count, sizeof(void *));
    MAP_EACH (struct tenant, tenant, &state->tenants) {
        if (!tenants)
            break;
        tenant->holders++;
        tenants[(*count)++] = tenant;
    }
    return tenants;
}

bool service_report_all(const struct call *call, struct finding_sink sink) {
    struct state *state = state_of(call);
    size_t count;
    pthread_mutex_lock(&call->service->reset_mutex);
    lock_acquire(&state->lock);
    finding_log_read(&state->findings_of_reset_tenants, DEFAULT_TENANT, sink);
    struct tenant **tenants = hold_tenants(call, &count);
    lock_release(&state->lock);
    pthread_mutex_unlock(&call->service->reset_mutex);
    if (!tenants)
        return FAIL_NO_MEMORY(call->diag);

    struct call in_turn = *call;
    bool ok = true;
    for (size_t i = 0; i < count; i++) {
        in_turn.tenant = tenants[i]->link.key;
        if (ok)
            ok =
                service_run_in_turn(&in_turn, report_part, &(struct report_part){tenants[i], sink});
        tenant_release(state, tenants[i]);
    }
    in_turn.tenant = DEFAULT_TENANT;
    return ok && service_run_in_turn(&in_turn, report_part, &(struct report_part){NULL, sink});
}
