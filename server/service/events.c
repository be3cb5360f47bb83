/* Telling the journal and the rules of conduct what has happened. */
#include "server/service/service_internal.h"

#include "contract/records.h"

uint64_t service_new_request_number(struct service *service) {
    return ++service->state.last_request_number;
}

/* A job's task gets a history even from a request that has failed, for that job's tree. */
static struct task_view view_of_task(const struct call *call, struct tenant *tenant) {
    const struct operation *op = call->operation;
    struct state *state = state_of(call);
    struct entry *task = op->task;
    if (!task && op->event.task)
        task = tenant_find(state, tenant, KIND_TASK, op->event.task);
    if (!task || task->kind != KIND_TASK)
        return (struct task_view){.id = op->event.task};
    bool needs_history = !op->task && task->lineage.job;
    return progress_view(task, needs_history ? progress_get(state, tenant, task)
                                             : progress_find(state, tenant, task));
}

static struct observation observation_of(const struct call *call, struct tenant *tenant) {
    const struct operation *op = call->operation;
    struct observation seen = {.conduct = &tenant->conduct,
                               .event = &op->event,
                               .moment = tenant_moment_of_use(tenant),
                               .task = view_of_task(call, tenant),
                               .delay_ms = op->delivery.delay_ms};
    if (op->event.fault == FAULT_REPLACED)
        seen.is_last_step = (size_t)op->event.route_step + 1 == op->route->script.step_count;
    else if (seen.task.script)
        seen.is_last_step = (size_t)op->event.step + 1 == seen.task.script->step_count;
    if (op->scripted && !op->event.was_refused)
        seen.retry_after = record_header_value(op->scripted->headers, "Retry-After");
    return seen;
}

/* The request has its reply already, and a lack of room must not change that. A request for a task
 * or a route that does not exist makes its tenant live, so that the finding is not lost. */
static struct tenant *admit_quietly(struct call call) {
    const struct event *event = &call.operation->event;
    bool is_unknown =
        event->outcome == OUTCOME_UNKNOWN_TASK || event->outcome == OUTCOME_UNKNOWN_ROUTE;
    struct diagnostics ignored = {0};
    call.diag = &ignored;
    return event->was_refused && !is_unknown ? service_admit_provisionally(&call)
                                             : service_admit_tenant(&call);
}

/* The journal's copy of an event that was appended earlier, or NULL. */
static struct event *find_in_journal(const struct call *call) {
    return journal_with_number(&tenant_view(state_of(call), call->tenant)->journal,
                               call->operation->event.number);
}

/* For a plain poll, whose event was appended before its step could not be read. */
static void correct_event(const struct call *call) {
    struct event *kept = find_in_journal(call);
    if (!kept)
        return;
    kept->outcome = call->operation->event.outcome;
    kept->code = call->operation->event.code;
    kept->was_refused = true;
    kept->state = NULL;
}

/* Without memory, a link is left out. */
static void observe_links(const struct call *call, struct tenant *tenant,
                          struct observation *seen) {
    struct state *state = state_of(call);
    struct list links = call->operation->found;
    for (size_t i = 0; i < links.count; i++) {
        const wds_download_task *link = links.items[i];
        struct entry *task = tenant_find(state, tenant, KIND_TASK, link->id);
        struct progress *progress = task ? progress_get(state, tenant, task) : NULL;
        if (progress)
            conduct_observe_link(seen, &progress->history);
        state_yield(state, i + 1);
    }
}

void service_append_event(const struct call *call, struct tenant *tenant) {
    struct state *state = state_of(call);
    struct operation *op = call->operation;
    assert(lock_is_held(&state->lock));
    if (op->event.number) {
        correct_event(call);
        return;
    }
    op->event.number = service_new_request_number(call->service);
    if (!tenant)
        tenant = admit_quietly(*call);
    if (!tenant)
        return;
    struct observation seen = observation_of(call, tenant);
    op->tenant_serial = tenant->serial;
    op->event.time = seen.moment.now;
    op->event.url = op->event.url ? op->event.url : seen.task.url;
    journal_add(&tenant->journal, &state->journal_budget, &op->event);
    conduct_observe(&seen);
    /* Only work in the turn has effects, so the tenant stays while the lock is let go. */
    for (size_t i = 0; i < op->effects.count && call->has_turn; i++) {
        conduct_observe_effect(&seen, op->effects.items[i]);
        state_yield(state, i + 1);
    }
    bool is_whole = !op->event.was_refused && op->event.fault == FAULT_NONE;
    if (op->event.operation == OPERATION_CRAWL && seen.selector && is_whole)
        observe_links(call, tenant, &seen);
}

/* Without memory, the effect is left out. */
void service_note_effect(const struct call *call, struct effect effect) {
    assert(call->has_turn);
    if (call->operation) {
        struct effect *kept = arena_alloc(call->arena, sizeof *kept);
        effect.text = arena_text(call->arena, effect.text);
        effect.name = arena_text(call->arena, effect.name);
        effect.missed_namespace = arena_text(call->arena, effect.missed_namespace);
        if (call->arena->failed)
            return;
        *kept = effect;
        field_list_append(call->arena, &call->operation->effects, kept);
        return;
    }
    static const struct event no_request;
    struct lock *lock = &state_of(call)->lock;
    lock_acquire(lock);
    struct tenant *tenant = service_admit_provisionally(call);
    if (tenant)
        conduct_observe_effect(&(struct observation){&tenant->conduct, .event = &no_request},
                               &effect);
    lock_release(lock);
}

void service_note_effect_on_task(const struct call *call, enum effect_kind kind,
                                 struct entry *task) {
    struct state *state = state_of(call);
    struct list *held = &call->operation->held_tasks;
    size_t held_before = held->count;
    field_list_append(call->arena, held, task);
    if (held->count == held_before)
        return;
    entry_hold(task);
    lock_acquire(&state->lock);
    struct task_view view =
        progress_view(task, progress_find(state, tenant_view(state, call->tenant), task));
    lock_release(&state->lock);
    if (kind == EFFECT_TASK_REMOVED)
        view.history = NULL; /* it is freed with the task */
    service_note_effect(call, (struct effect){kind, .task = view});
}

/* With the lock: the tenant that has the call's event; NULL if it has been reset since. */
static struct tenant *tenant_of_event(const struct call *call) {
    struct tenant *tenant = map_find(&state_of(call)->tenants, call->tenant);
    return tenant && tenant->serial == call->operation->tenant_serial ? tenant : NULL;
}

static void announce_tasks(const struct call *call, const struct tenant *tenant) {
    struct list started = call->operation->found;
    for (size_t i = 0; i < started.count; i++) {
        const wds_download_task *named = started.items[i];
        struct entry *task = tenant_find(state_of(call), tenant, KIND_TASK, named->id);
        if (task)
            task->was_announced = true;
    }
}

void service_reply_sent(const struct call *call, struct connection_history *connection,
                        uint64_t newest) {
    const struct event *event = &call->operation->event;
    bool gives_tasks =
        event->operation == OPERATION_START && !event->was_refused && event->fault == FAULT_NONE;
    if (!gives_tasks && !connection)
        return;
    struct lock *lock = &state_of(call)->lock;
    lock_acquire(lock);
    struct tenant *tenant = tenant_of_event(call);
    if (tenant && gives_tasks)
        announce_tasks(call, tenant);
    if (tenant && connection) {
        struct observation seen = observation_of(call, tenant);
        conduct_observe_first_reply(&seen, &call->service->idle_connections, connection, newest);
    }
    lock_release(lock);
}

void service_client_disconnected(const struct call *call, bool was_sent) {
    struct lock *lock = &state_of(call)->lock;
    call->operation->event.was_unsent = !was_sent;
    lock_acquire(lock);
    struct event *kept = find_in_journal(call);
    if (kept)
        kept->was_unsent = !was_sent;
    struct tenant *tenant = tenant_of_event(call);
    if (tenant) {
        struct observation seen = observation_of(call, tenant);
        conduct_observe_disconnect(&seen);
    }
    lock_release(lock);
}

void service_connection_moved_on(struct service *service, struct connection_history *connection,
                                 bool has_closed) {
    const char *name = conduct_tenant_of(connection);
    if (!name)
        return;
    lock_acquire(&service->state.lock);
    struct tenant *tenant = map_find(&service->state.tenants, name);
    conduct_observe_idle_end(tenant ? &tenant->conduct : NULL, &service->idle_connections,
                             connection, has_closed);
    lock_release(&service->state.lock);
}
