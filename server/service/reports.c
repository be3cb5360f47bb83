#include "server/service/reports.h"

#include "server/service/service_internal.h"
#include "server/state/progress.h"

#include <stdlib.h>

/* It needs the lock. With the tenant's turn, it lets go of the lock now and then. */
struct walk {
    struct state *state;
    const struct tenant *tenant;
    struct finding_sink sink;
    bool has_turn;
    size_t done;
};

static void step_on(struct walk *walk) {
    if (walk->has_turn)
        state_yield(walk->state, ++walk->done);
}

static bool is_current(const struct walk *walk, const struct entry *task) {
    return tenant_find(walk->state, walk->tenant, KIND_TASK, task->link.key) == task;
}

static void report_own_tasks(struct walk *walk) {
    struct arena arena = {0};
    struct map jobs = {0};
    MAP_EACH (struct entry, task, &walk->tenant->changes.of[KIND_TASK]) {
        struct task_view view = progress_view(task, progress_find(walk->state, walk->tenant, task));
        if (!task->was_used && !task->is_removed)
            conduct_report_unused(&view, walk->sink);
        if (!arena.failed)
            conduct_count_toward_job(&jobs, &view, &arena);
        step_on(walk);
    }
    if (!arena.failed)
        conduct_report_jobs(&jobs, walk->sink);
    map_free(&jobs, NULL);
    arena_free(&arena);
}

static void report_tenant(struct walk walk) {
    assert(lock_is_held(&walk.state->lock));
    walk.sink.tenant = walk.tenant->link.key;
    finding_store_read(&walk.tenant->conduct.findings, walk.sink);
    MAP_EACH (struct progress, progress, &walk.tenant->progress) {
        struct task_view view = progress_view(progress->task, progress);
        conduct_report_polls(&view, is_current(&walk, progress->task), walk.sink);
        step_on(&walk);
    }
    report_own_tasks(&walk);
}

static void report_base_set(struct state *state, struct finding_sink sink) {
    struct walk walk = {state, tenant_view(state, DEFAULT_TENANT), sink, .has_turn = true};
    walk.sink.tenant = DEFAULT_TENANT;
    for (size_t which = 0; which < BASE_LAYERS; which++) {
        MAP_EACH (struct entry, task, &state->base.layers[which].of[KIND_TASK]) {
            bool expects_polls = task->script.expect.min_polls > 0;
            struct task_view view = progress_view(task, NULL);
            if (expects_polls && !task->was_used && is_current(&walk, task))
                conduct_report_unused(&view, walk.sink);
            step_on(&walk);
        }
    }
}

void service_report(const struct call *call, struct finding_sink sink) {
    struct state *state = state_of(call);
    const struct tenant *tenant = service_view_tenant(call);
    lock_acquire(&state->lock);
    report_tenant((struct walk){state, tenant, sink, .has_turn = true});
    if (strcmp(call->tenant, DEFAULT_TENANT) == 0)
        report_base_set(state, sink);
    lock_release(&state->lock);
}

void service_keep_findings(struct state *state, const struct tenant *tenant, bool has_turn) {
    struct finding_sink sink = finding_store_sink(&state->findings_of_reset_tenants);
    if (state->keeps_findings)
        report_tenant((struct walk){state, tenant, sink, .has_turn = has_turn});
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
        report_tenant((struct walk){state, part->tenant, part->sink, .has_turn = true});
    else
        report_base_set(state, part->sink);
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
    sink.tenant = DEFAULT_TENANT;
    finding_store_read(&state->findings_of_reset_tenants, sink);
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

struct journal_summary service_summarise_journal(const struct call *call) {
    struct state *state = state_of(call);
    lock_acquire(&state->lock);
    const struct tenant *tenant = tenant_view(state, call->tenant);
    const struct journal *journal = &tenant->journal;
    const struct event *oldest = journal_at(journal, journal->oldest);
    struct journal_summary summary = {.is_known = tenant->serial != 0,
                                      .requests = journal->end + journal->lost,
                                      .oldest_number = oldest ? oldest->number : 0};
    lock_release(&state->lock);
    return summary;
}

static bool is_of_task(const struct event *event, const char *task) {
    return !task || (event->task && strcmp(event->task, task) == 0);
}

/* Each event is copied, so that the lock is not held while it is visited. */
bool service_each_event(uint64_t *dropped, const struct call *call, struct event_filter filter,
                        bool (*visit)(void *context, const struct event *event), void *context) {
    struct lock *lock = &state_of(call)->lock;
    const struct journal *journal = &service_view_tenant(call)->journal;
    lock_acquire(lock);
    uint64_t first = journal_find(journal, filter.after + 1);
    uint64_t end = filter.before ? journal_find(journal, filter.before) : journal->end;
    *dropped = journal->oldest + journal->lost;
    lock_release(lock);

    struct arena scratch = {0};
    bool has_memory = true;
    bool wants_more = true;
    for (uint64_t done = 0; wants_more && has_memory && first + done < end; done++) {
        size_t size;
        lock_acquire(lock);
        const struct event *kept =
            journal_at(journal, filter.newest_first ? end - 1 - done : first + done);
        bool is_wanted = kept && is_of_task(kept, filter.task);
        struct event *event = is_wanted ? event_copy(kept, &size) : NULL;
        lock_release(lock);
        if (!kept)
            (*dropped)++;
        if (!is_wanted)
            continue;
        arena_clear(&scratch);
        if (event)
            event->headers = event_join_headers(event->headers, &scratch);
        has_memory = event && !scratch.failed;
        wants_more = has_memory && visit(context, event);
        free(event);
    }
    arena_free(&scratch);
    if (!has_memory)
        return FAIL_NO_MEMORY(call->diag);
    return true;
}
