#include "server/service/journal.h"

#include "server/rules/shown_request.h"
#include "server/service/admission.h"
#include "server/service/service_internal.h"
#include "server/state/progress.h"
#include "server/state/subject.h"
#include "server/state/watch.h"

#include <stdio.h>

/* The request has its reply already, and a lack of room must not change that. */
static struct tenant *admit_quietly(struct call call, bool was_refused) {
    struct diagnostics ignored = {0};
    call.diag = &ignored;
    return was_refused ? admission_get_any_tenant(&call) : admission_get_tenant(&call);
}

static void note_step_unheard(const struct state *state, const struct tenant *tenant,
                              const struct logged_request *request) {
    int32_t step = request->facts.outcome.step;
    if (!request->facts.is_poll || step == NOT_SET)
        return;
    const struct entry *task = tenant_find(state, tenant, KIND_TASK, request->task);
    struct progress *progress = task ? progress_find(tenant, task) : NULL;
    if (progress)
        conduct_note_unheard(&progress->polling, &task->script, (size_t)step);
}

static void note_failed_ask(const struct state *state, const struct tenant *tenant,
                            const struct logged_request *request) {
    const struct request_facts *facts = &request->facts;
    if (!request->task || facts->is_start || facts->outcome.step != NOT_SET)
        return;
    struct entry *task = tenant_find(state, tenant, KIND_TASK, request->task);
    if (task)
        task->was_asked_about = true;
}

static void remark_on_failure(struct state *state, struct tenant *tenant,
                              const struct answered_request *request) {
    char outcome[OUTCOME_TEXT_SIZE], remark[2 * OUTCOME_TEXT_SIZE];
    snprintf(remark, sizeof remark, "a %s got %s", request->failed_ask,
             outcome_text(outcome, &request->logged.facts.outcome));
    progress_remark(state, tenant, request->logged.task, remark);
}

static void note_for_tenant(struct state *state, struct tenant *tenant,
                            struct answered_request *request) {
    struct moment moment = tenant_moment_of_use(tenant);
    request->logged.facts.time = moment.now;
    journal_add(&tenant->journal, &state->journal_budget, &request->logged);
    if (request->finding.message)
        subject_log(state, tenant, &request->finding);
    if (request->lost_its_step)
        note_step_unheard(state, tenant, &request->logged);
    note_failed_ask(state, tenant, &request->logged);
    if (request->failed_ask)
        remark_on_failure(state, tenant, request);
    struct retry *retry = watch_request(state, tenant, &request->logged, request->trouble);
    if (retry)
        pacing_note_retry_after(&retry->pacing, request->route_retry_after, moment,
                                request->delay_ms);
}

void service_note_request(const struct call *call, struct answered_request *request) {
    struct state *state = state_of(call);
    lock_acquire(&state->lock);
    struct tenant *tenant = tenant_touch(state, call->tenant);
    if (!tenant || tenant->is_provisional)
        tenant = admit_quietly(*call, request->was_refused);
    if (tenant)
        note_for_tenant(state, tenant, request);
    lock_release(&state->lock);
}

void service_note_unheard(const struct call *call, uint64_t number, bool was_sent) {
    struct state *state = state_of(call);
    struct buffer texts = {0};
    struct logged_request request;
    char key[MAP_DIGEST_SIZE];
    lock_acquire(&state->lock);
    const struct tenant *tenant = tenant_view(state, call->tenant);
    uint64_t index = journal_find(&tenant->journal, number);
    bool is_held =
        journal_read(&request, &tenant->journal, index, &texts) && request.facts.number == number;
    if (is_held) {
        struct retry *retry = map_find(&tenant->retries, retries_key(key, &request));
        if (retry)
            pacing_note_unheard(&retry->pacing);
        note_step_unheard(state, tenant, &request);
        if (!was_sent)
            journal_note_unsent(&tenant->journal, index);
    }
    lock_release(&state->lock);
    if (is_held && !was_sent && request.task && !request.facts.is_start)
        service_remark(call, request.task, "the client left before a reply");
    buffer_free(&texts);
}

static bool is_of_task(const struct logged_request *request, const char *task) {
    return !task || (request->task && strcmp(request->task, task) == 0);
}

/* Each request is copied, so that the lock is not held while it is visited. */
bool service_each_request(uint64_t *dropped, const struct call *call, struct request_filter filter,
                          bool (*visit)(void *context, const struct logged_request *request),
                          void *context) {
    struct state *state = state_of(call);
    lock_acquire(&state->lock);
    const struct journal *journal = &tenant_view(state, call->tenant)->journal;
    uint64_t first = journal_find(journal, filter.after + 1);
    uint64_t end = filter.before ? journal_find(journal, filter.before) : journal->end;
    *dropped = journal->oldest + journal->lost;
    lock_release(&state->lock);

    struct buffer texts = {0};
    struct arena scratch = {0};
    bool wants_more = true;
    for (uint64_t done = 0; wants_more && first + done < end; done++) {
        struct logged_request request;
        uint64_t index = filter.newest_first ? end - 1 - done : first + done;
        lock_acquire(&state->lock);
        bool is_held = journal_read(&request, journal, index, &texts);
        lock_release(&state->lock);
        if (!is_held)
            (*dropped)++;
        if (!is_held || !is_of_task(&request, filter.task))
            continue;
        arena_clear(&scratch);
        request.headers = shown_request_headers(request.headers, &scratch);
        wants_more = !scratch.failed && visit(context, &request);
    }
    bool lacked_memory = texts.failed || scratch.failed;
    buffer_free(&texts);
    arena_free(&scratch);
    if (lacked_memory)
        return FAIL_NO_MEMORY(call->diag);
    return true;
}
