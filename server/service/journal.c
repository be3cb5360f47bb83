#include "server/service/journal.h"

#include "server/service/service_internal.h"
#include "server/state/progress.h"
#include "server/stated_limits.h"

void service_note_request(const struct call *call, struct logged_request *request,
                          const struct finding *finding) {
    struct state *state = state_of(call);
    lock_acquire(&state->lock);
    struct tenant *tenant = tenant_get(state, call->tenant, NULL);
    if (tenant && finding)
        progress_log_finding(state, &tenant->findings, MAX_TENANT_FINDINGS, finding);
    if (tenant) {
        tenant->request_count++;
        request->time = tenant_now(state, tenant);
        journal_add(&state->journal, tenant->serial, request);
    }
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
