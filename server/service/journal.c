#include "server/service/journal.h"

#include "server/service/admission.h"
#include "server/service/service_internal.h"
#include "server/state/progress.h"
#include "server/stated_limits.h"

/* The request has its reply already, and a lack of room must not change that. */
static struct tenant *admit_quietly(struct call call) {
    struct diagnostics ignored = {0};
    call.diag = &ignored;
    return admission_get_tenant(&call);
}

uint64_t service_note_request(const struct call *call, struct logged_request *request,
                              const struct finding *finding, bool makes_tenant) {
    struct state *state = state_of(call);
    uint64_t mark = 0;
    lock_acquire(&state->lock);
    struct tenant *tenant = tenant_touch(state, call->tenant);
    if (!tenant && makes_tenant)
        tenant = admit_quietly(*call);
    if (tenant && finding)
        progress_log_finding(state, &tenant->findings, MAX_TENANT_FINDINGS, finding);
    if (tenant) {
        tenant->request_count++;
        request->time = tenant_now(state, tenant);
        mark = journal_add(&state->journal, tenant->serial, request);
    }
    lock_release(&state->lock);
    return mark;
}

void service_note_unsent(const struct call *call, uint64_t mark) {
    struct state *state = state_of(call);
    lock_acquire(&state->lock);
    journal_note_unsent(&state->journal, mark);
    lock_release(&state->lock);
}

uint64_t service_each_request(const struct call *call, bool newest_first,
                              void (*visit)(void *context, const struct logged_request *request),
                              void *context) {
    struct state *state = state_of(call);
    lock_acquire(&state->lock);
    const struct tenant *tenant = tenant_view(state, call->tenant);
    uint64_t dropped = tenant->request_count;
    uint64_t first = journal_oldest(&state->journal);
    uint64_t end = state->journal.count;
    for (uint64_t done = 0; done < end - first; done++) {
        uint64_t index = newest_first ? end - 1 - done : first + done;
        struct logged_request request;
        if (journal_read(&request, &state->journal, index, tenant->serial)) {
            visit(context, &request);
            dropped--;
        }
        state_yield(state, done + 1);
    }
    lock_release(&state->lock);
    return dropped;
}
