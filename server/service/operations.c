/* Performing an operation: a Route's step, the work, and what is then done to the reply. */
#include "server/service/service_internal.h"

static bool is_answered_by_route(const struct operation *op) {
    return op->event.outcome == OUTCOME_SKIPPED;
}

static const struct step_plan *plan_of_route(const struct operation *op) {
    return op->route ? &op->route->script.steps[op->event.route_step] : NULL;
}

/* With the lock. `task` has no entry if the request is about none. */
static struct entry *find_route(const struct call *call, const struct tenant *tenant,
                                const struct task *task) {
    const struct operation *op = call->operation;
    const char *url = task->entry ? task->url : "";
    struct route_request request = {
        event_operation_names[op->event.operation], {&url, 1}, op->input.selections};
    if (op->input.job && op->input.job->start_urls.count)
        request.urls =
            (struct strings){op->input.job->start_urls.items, op->input.job->start_urls.count};
    return tenant_find_route(state_of(call), tenant, &request);
}

/* With the lock. */
static bool take_route_step(const struct call *call, struct tenant *tenant, struct entry *route) {
    struct operation *op = call->operation;
    struct script_position *position = progress_in_route(tenant, route);
    if (!position)
        return FAIL_NO_MEMORY(call->diag);
    size_t index = op->event.only_looks ? script_peek(position, &route->script, op->moment.now)
                                        : script_poll(position, &route->script, op->moment.now);
    op->route = entry_hold(route);
    op->event.route_step = (int32_t)index;
    if (!plan_of_route(op)->passes)
        op->event.outcome = OUTCOME_SKIPPED;
    return true;
}

static bool is_longer(size_t size, int32_t cut_after_bytes) {
    return cut_after_bytes != NOT_SET && (size_t)cut_after_bytes < size;
}

/* The task's step decides how the reply goes out, unless an error or a Route's step has taken its
 * place. A Route's delay and cut come on top. */
static void plan_delivery(struct operation *op, size_t body_size) {
    struct event *event = &op->event;
    struct step_plan *delivery = &op->delivery;
    const struct step_plan *route = plan_of_route(op);
    bool is_of_task = event->step != NOT_SET && !event->was_refused && event->fault == FAULT_NONE;
    *delivery = is_of_task ? op->step.plan : (struct step_plan)ONE_POLL;
    if (event->fault == FAULT_REPLACED && !event->was_refused) {
        delivery->kind = route->kind;
        delivery->drop = route->drop;
    }
    if (route && __builtin_add_overflow(delivery->delay_ms, route->delay_ms, &delivery->delay_ms))
        delivery->delay_ms = INT32_MAX;
    if (route && is_longer(body_size, route->cut_after_bytes)) {
        delivery->cut_after_bytes = route->cut_after_bytes;
        if (event->fault == FAULT_NONE)
            event->fault = FAULT_CUT;
    }
    bool is_status = is_of_task && delivery->kind == STEP_STATUS;
    event->state = is_status ? wds_state_name(delivery->state) : NULL;
    event->drop = delivery->kind == STEP_DROP ? fixture_drop_names[delivery->drop] : NULL;
    event->was_cut = is_longer(body_size, delivery->cut_after_bytes);
}

static struct cache_key cache_key_of(const struct operation *op) {
    return (struct cache_key){(unsigned)op->event.step, op->input.variant};
}

/* With the lock, and without the turn: finds a stored task, if its reply is quick to make. */
static void find_quick_task(struct task *out, const struct call *call,
                            const struct tenant *tenant) {
    struct operation *op = call->operation;
    struct entry *entry = tenant_find(state_of(call), tenant, KIND_TASK, op->event.task);
    if (entry ? entry->is_large
              : tasks_find_crawler_of(state_of(call), tenant, op->event.task) != NULL)
        op->state = OPERATION_NEEDS_TURN;
    else if (entry)
        *out = task_of_entry(entry);
}

/* With the lock. A plain status needs nothing more from the state, so its event is appended now,
 * and the poll takes the lock only once. */
static bool poll_task(const struct call *call, struct tenant *tenant, const struct task *task) {
    struct operation *op = call->operation;
    struct event *event = &op->event;
    struct task_step step;
    if (!task->entry)
        return service_fail_no_task(call, event->task);
    if (task_is_item(task) && !event->only_looks &&
        !task_count_poll_of_item(task, tenant, call->diag))
        return false;
    prefetch_bytes(task->entry->last_progress, sizeof(struct progress));
    enum script_move move = event->only_looks ? SCRIPT_PEEK : SCRIPT_ONE_POLL;
    if (!task_move(&step, task, state_of(call), tenant, move, call->diag))
        return false;
    op->task = entry_hold(task->entry);
    op->step.plan = step.plan;
    event->step = (int32_t)step.index;
    event->url = task->url;
    if (op->route || step.plan.kind != STEP_STATUS || step.plan.cut_after_bytes != NOT_SET)
        return true;

    op->is_cacheable = !task_is_item(task) && !op->input.is_uncached && step.plan.delay_ms <= 0;
    if (op->is_cacheable)
        op->cached = cache_find(&state_of(call)->replies, &op->task->replies, cache_key_of(op));
    if (op->cached)
        op->cached_reply = cache_value(op->cached);
    if (!event->only_looks) {
        event->code = 200;
        plan_delivery(op, 0);
        service_append_event(call, tenant);
    }
    return true;
}

/* With the lock: all that an operation needs of it before its work. A poll makes its tenant live,
 * even if it finds no task. */
static bool begin(const struct call *call, struct task *task) {
    struct operation *op = call->operation;
    bool is_status = op->event.operation == OPERATION_STATUS;
    struct tenant *tenant = is_status ? service_admit_tenant(call) : NULL;
    if (is_status && !tenant)
        return false;
    if (is_status && !call->has_turn)
        find_quick_task(task, call, tenant);
    if (op->state == OPERATION_NEEDS_TURN)
        return true;
    struct entry *route =
        find_route(call, tenant ? tenant : tenant_view(state_of(call), call->tenant), task);
    if (!is_status && !route)
        return true;
    if (!tenant && !(tenant = service_admit_tenant(call)))
        return false;
    op->moment = tenant_moment_of_use(tenant);
    if (route && !take_route_step(call, tenant, route))
        return false;
    return !is_status || is_answered_by_route(op) || poll_task(call, tenant, task);
}

static bool read_status(const struct call *call, const struct task *task) {
    struct operation *op = call->operation;
    if (op->step.plan.kind != STEP_STATUS)
        op->event.outcome = OUTCOME_SCRIPTED;
    if (op->cached || op->step.plan.kind == STEP_DROP)
        return true;
    return task_read_reply(&op->step, task, (size_t)op->event.step, call->arena, call->diag);
}

static bool do_work(const struct call *call, const struct task *task) {
    switch (call->operation->event.operation) {
    case OPERATION_STATUS:
        return read_status(call, task);
    case OPERATION_START:
        return service_start_job(call);
    case OPERATION_CRAWL:
    case OPERATION_SCRAPE:
        return service_query(call);
    default:
        return true;
    }
}

static void script_reply(const struct call *call, const struct step *step) {
    if (clock_fill_header_dates(step, call->operation->moment, call->arena))
        call->operation->scripted = step;
    else
        FAIL_NO_MEMORY(call->diag);
}

static void replace_reply_by_route(const struct call *call) {
    struct operation *op = call->operation;
    struct step *step = arena_alloc(call->arena, sizeof *step);
    op->event.fault = FAULT_REPLACED;
    if (!step)
        FAIL_NO_MEMORY(call->diag);
    else if (entry_read_reply(step, op->route, (size_t)op->event.route_step, call->arena,
                              call->diag))
        script_reply(call, step);
}

/* NULL without memory. */
static const char *join_selectors(struct list selections, struct arena *arena) {
    struct buffer lines = {0};
    for (size_t i = 0; i < selections.count; i++) {
        const struct selection *selection = selections.items[i];
        if (i)
            buffer_put(&lines, '\n');
        for (const char *at = selection->selector; *at; at++)
            buffer_put(&lines, (char)(*at == '\n' ? ' ' : *at));
    }
    return arena_take(arena, &lines);
}

void service_perform(const struct call *call) {
    struct operation *op = call->operation;
    struct state *state = state_of(call);
    bool is_first_try = !op->has_begun;
    bool has_waited = op->state == OPERATION_WAITS;
    op->has_begun = true;
    op->state = OPERATION_PERFORMED;
    if (is_first_try && op->input.selections.count)
        op->event.selectors = join_selectors(op->input.selections, call->arena);
    if (op->input.job && op->input.job->start_urls.count)
        op->event.url = op->input.job->start_urls.items[0];
    /* Finding a crawler's item may take long, so that is done before the lock is taken. */
    struct task task = {0};
    if (call->has_turn && op->event.task && !has_waited)
        tasks_find(&task, state, service_view_tenant(call), op->event.task);

    lock_acquire(&state->lock);
    bool ok = (has_waited || begin(call, &task)) && call->diag->count == 0;
    lock_release(&state->lock);
    if (ok && op->state == OPERATION_PERFORMED && !is_answered_by_route(op))
        ok = do_work(call, &task);
    if (op->state != OPERATION_PERFORMED)
        return;
    if (op->route && plan_of_route(op)->kind != STEP_PASS)
        replace_reply_by_route(call);
    else if (ok && op->event.outcome == OUTCOME_SCRIPTED)
        script_reply(call, &op->step);
}

static enum outcome outcome_of(enum error_cause cause) {
    if (cause == CAUSE_NOT_FOUND)
        return OUTCOME_UNKNOWN_TASK;
    return cause == CAUSE_INPUT || cause == CAUSE_TOO_LARGE ? OUTCOME_BAD_REQUEST : OUTCOME_FAILED;
}

void service_finish(const struct call *call, size_t body_size) {
    struct operation *op = call->operation;
    struct event *event = &op->event;
    struct state *state = state_of(call);
    if (event->number && !event->was_refused)
        return;
    if (event->error && event->outcome < OUTCOME_FAILED && !is_answered_by_route(op))
        event->outcome = outcome_of(call->diag->cause);
    event->reply_size = (uint32_t)body_size;
    if (event->outcome != OUTCOME_ABANDONED)
        plan_delivery(op, body_size);
    lock_acquire(&state->lock);
    service_append_event(call, NULL);
    lock_release(&state->lock);
}

bool service_cache_reply(const struct call *call, void *reply, size_t size) {
    struct operation *op = call->operation;
    op->cached =
        cache_add(&state_of(call)->replies, &op->task->replies, cache_key_of(op), reply, size);
    return op->cached != NULL;
}

void service_release(struct operation *operation) {
    cache_release(operation->cached);
    entry_release(operation->task);
    entry_release(operation->route);
    for (size_t i = 0; i < operation->held_tasks.count; i++)
        entry_release((struct entry *)operation->held_tasks.items[i]);
}
