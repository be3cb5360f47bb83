#include "server/service/polls.h"

#include "contract/records.h"
#include "server/service/admission.h"
#include "server/service/service_internal.h"
#include "server/state/progress.h"
#include "server/state/stored_task.h"

static struct cache_key key_of(const struct poll *poll) {
    return (struct cache_key){(unsigned)poll->index, poll->variant};
}

/* With the lock: picks the step, and finds its reply in the cache if it is there. */
static bool choose_step(struct poll *poll, const struct call *call, const struct task *task,
                        const struct poll_request *request) {
    struct state *state = state_of(call);
    struct task_step step;
    if (request->counts) {
        struct tenant *tenant = admission_get_tenant(call);
        if (!tenant ||
            !task->methods->count_poll(&step, task, state, tenant, call->request, call->diag))
            return false;
    } else {
        const struct tenant *tenant = tenant_view(state, call->tenant);
        step = task->methods->peek(task, tenant, tenant_now(state, tenant));
    }
    poll->index = step.index;
    poll->variant = request->variant;
    poll->step.plan = step.plan;
    poll->is_cacheable = task->replies && !request->is_uncached && step.plan.kind == STEP_STATUS &&
                         step.plan.delay_ms <= 0 && step.plan.cut_after_bytes == NOT_SET;
    if (poll->is_cacheable)
        poll->cached = cache_find(&state->replies, task->replies, key_of(poll));
    if (poll->cached) {
        cache_prefetch(poll->cached);
        poll->cached_reply = cache_value(poll->cached);
    }
    return true;
}

static bool read_reply(struct poll *poll, const struct call *call, const struct task *task) {
    if (poll->cached || poll->step.plan.kind == STEP_DROP)
        return true;
    poll->entry = entry_hold(task->entry);
    return task->methods->read_reply(&poll->step, task, poll->index, call->arena, call->diag);
}

/* With the lock. */
static bool finish_http_step(const struct poll *poll, const struct call *call,
                             const struct poll_request *request) {
    const struct step *step = &poll->step;
    if (step->plan.kind != STEP_HTTP)
        return true;
    if (!service_fill_dates(call, step))
        return false;
    if (!request->counts)
        return true;
    const struct tenant *tenant = tenant_view(state_of(call), call->tenant);
    pacing_note_retry_after(&progress_find(tenant, poll->entry)->polling.pacing,
                            record_header_value(step->headers, "Retry-After"),
                            clock_moment(&tenant->clock, state_now(state_of(call))),
                            step->plan.delay_ms);
    return true;
}

/* A poll makes its tenant live even if it finds no task. At the limit of tenants, that is the
 * error. */
static void fail_no_task(const struct call *call, const struct poll_request *request) {
    if (!request->counts || admission_get_tenant(call))
        service_fail_no_task(call, request->id);
}

/* The lock is held throughout, so that no change can delete the rows that are being read. */
static enum poll_result poll_under_lock(struct poll *poll, const struct call *call,
                                        const struct poll_request *request) {
    const struct state *state = state_of(call);
    const struct tenant *tenant = tenant_view(state, call->tenant);
    struct entry *entry = tenant_find(state, tenant, KIND_TASK, request->id);
    bool may_be_item = !entry && tasks_find_crawler_of(state, tenant, request->id);
    if (may_be_item || (entry && entry->is_large))
        return POLL_NEEDS_TURN;
    if (!entry) {
        fail_no_task(call, request);
        return POLL_FAILED;
    }
    struct task task = stored_task_of(entry);
    if (!choose_step(poll, call, &task, request) || !read_reply(poll, call, &task))
        return POLL_FAILED;
    return finish_http_step(poll, call, request) ? POLL_ANSWERED : POLL_FAILED;
}

/* Here the turn keeps changes away, so the lock is not held while reading. */
static bool poll_in_turn(struct poll *poll, const struct call *call,
                         const struct poll_request *request) {
    struct lock *lock = &state_of(call)->lock;
    struct task task;
    if (!service_find_task(&task, call, request->id))
        return false;
    lock_acquire(lock);
    bool has_step = choose_step(poll, call, &task, request);
    lock_release(lock);
    if (!has_step || !read_reply(poll, call, &task))
        return false;
    lock_acquire(lock);
    bool ok = finish_http_step(poll, call, request);
    lock_release(lock);
    return ok;
}

enum poll_result service_poll(struct poll *out, const struct call *call,
                              const struct poll_request *request) {
    if (call->has_turn)
        return poll_in_turn(out, call, request) ? POLL_ANSWERED : POLL_FAILED;
    struct lock *lock = &state_of(call)->lock;
    lock_acquire(lock);
    enum poll_result result = poll_under_lock(out, call, request);
    lock_release(lock);
    return result;
}

bool service_cache_reply(struct service *service, struct poll *poll, void *reply, size_t size) {
    poll->cached =
        cache_add(&service->state.replies, &poll->entry->replies, key_of(poll), reply, size);
    return poll->cached != NULL;
}

void service_end_poll(struct poll *poll) {
    cache_release(poll->cached);
    entry_release(poll->entry);
    poll->cached = NULL;
    poll->entry = NULL;
}
