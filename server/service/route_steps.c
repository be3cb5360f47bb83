#include "server/service/route_steps.h"

#include "server/service/admission.h"
#include "server/service/service_internal.h"
#include "server/state/entry.h"

/* With the lock. */
static bool take_step(struct poll **out, const struct call *call, struct entry *entry,
                      enum scripted_route route, bool counts) {
    struct poll *poll = arena_alloc(call->arena, sizeof *poll);
    if (!poll)
        return FAIL_NO_MEMORY(call->diag);
    struct tenant *tenant = admission_get_tenant(call);
    if (!tenant)
        return false;
    struct route_progress *progress = &tenant->routes[route];
    if (progress->route != entry) {
        entry_release(progress->route);
        *progress = (struct route_progress){.route = entry_hold(entry)};
    }
    struct script_position *position = &progress->position;
    wds_date now = tenant_moment_of_use(tenant).now;
    if (counts)
        poll->index = script_poll(position, &entry->script, now);
    else
        poll->index = script_peek(position, &entry->script, now);
    if (!entry_read_reply(&poll->step, entry, poll->index, call->arena, call->diag) ||
        !service_fill_dates(call, &poll->step))
        return false;
    poll->entry = entry_hold(entry);
    *out = poll;
    return true;
}

bool service_take_route_step(struct poll **out, const struct call *call, enum scripted_route route,
                             bool counts) {
    struct state *state = state_of(call);
    lock_acquire(&state->lock);
    struct entry *script = tenant_find(state, tenant_view(state, call->tenant), KIND_ROUTE,
                                       fixture_route_names[route]);
    bool ok = !script || take_step(out, call, script, route, counts);
    lock_release(&state->lock);
    return ok;
}
