#include "server/service/reports.h"

#include "server/service/service_internal.h"

#include <stdlib.h>

/* A walk over one tenant's tasks, with the lock. */
struct walk {
    struct state *state;
    const struct tenant *tenant;
    struct finding_sink sink;
    bool may_yield; /* the lock, now and then. That needs the tenant's turn */
    size_t done;
};

static void yield_now_and_then(struct walk *walk) {
    if (walk->may_yield)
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
        yield_now_and_then(walk);
    }
    if (!arena.failed)
        conduct_report_jobs(&jobs, walk->sink);
    map_free(&jobs, NULL);
    arena_free(&arena);
}

static void report_tenant(struct walk walk) {
    assert(lock_is_held(&walk.state->lock));
    walk.sink.tenant = walk.tenant->link.key;
    walk.sink.is_final |= walk.tenant->failure != NULL; /* its test has ended */
    finding_store_read(&walk.tenant->conduct.findings, walk.sink);
    MAP_EACH (struct progress, progress, &walk.tenant->progress) {
        struct task_view view = progress_view(progress->task, progress);
        conduct_report_polls(&view, is_current(&walk, progress->task), walk.sink);
        yield_now_and_then(&walk);
    }
    report_own_tasks(&walk);
    conduct_report_links(&walk.tenant->conduct, walk.sink);
}

/* Its tenant is the default one. */
static void report_base_set(struct walk walk) {
    walk.sink.tenant = DEFAULT_TENANT;
    for (size_t which = 0; which < BASE_LAYERS; which++) {
        MAP_EACH (struct entry, task, &walk.state->base.layers[which].of[KIND_TASK]) {
            bool expects_polls = task->script.expect.min_polls > 0;
            struct task_view view = progress_view(task, NULL);
            if (expects_polls && !task->was_used && is_current(&walk, task))
                conduct_report_unused(&view, walk.sink);
            yield_now_and_then(&walk);
        }
    }
}

void service_report(const struct call *call, struct finding_sink sink) {
    struct state *state = state_of(call);
    struct walk walk = {state, service_view_tenant(call), sink, .may_yield = true};
    lock_acquire(&state->lock);
    report_tenant(walk);
    if (strcmp(call->tenant, DEFAULT_TENANT) == 0)
        report_base_set(walk);
    lock_release(&state->lock);
}

void service_keep_findings(struct state *state, const struct tenant *tenant, bool has_turn) {
    struct finding_sink sink = finding_store_sink(&state->findings_of_reset_tenants);
    if (!state->keeps_findings)
        return;
    report_tenant((struct walk){state, tenant, sink, .may_yield = has_turn});
    coverage_add(&state->coverage_of_reset_tenants, &tenant->conduct.selectors);
}

/* No tenant is reset or gives way meanwhile, so each finding is seen exactly once. */
void service_report_all(const struct call *call, struct finding_sink sink) {
    struct state *state = state_of(call);
    assert(workers_is_running(call->service->workers, ALL_TENANTS));
    sink.tenant = DEFAULT_TENANT;
    workers_pause(call->service->workers);
    lock_acquire(&state->lock);
    finding_store_read(&state->findings_of_reset_tenants, sink);
    MAP_EACH (struct tenant, tenant, &state->tenants)
        report_tenant((struct walk){state, tenant, .sink = sink});
    report_base_set((struct walk){state, tenant_view(state, DEFAULT_TENANT), .sink = sink});
    lock_release(&state->lock);
    workers_resume(call->service->workers);
}

void service_read_coverage(struct map *out, struct service *service, const char *tenant_name) {
    struct state *state = &service->state;
    *out = (struct map){0};
    lock_acquire(&state->lock);
    if (strcmp(tenant_name, ALL_TENANTS) != 0) {
        coverage_add(out, &tenant_view(state, tenant_name)->conduct.selectors);
    } else {
        coverage_add(out, &state->coverage_of_reset_tenants);
        MAP_EACH (struct tenant, tenant, &state->tenants)
            coverage_add(out, &tenant->conduct.selectors);
    }
    lock_release(&state->lock);
}

struct journal_summary service_summarise_journal(const struct call *call) {
    struct state *state = state_of(call);
    lock_acquire(&state->lock);
    const struct tenant *tenant = tenant_view(state, call->tenant);
    const struct journal *journal = &tenant->journal;
    const struct event *oldest = journal_at(journal, journal->oldest);
    struct journal_summary summary = {.is_known = tenant->serial != 0,
                                      .requests = journal->end + journal->lost,
                                      .oldest_number = oldest ? oldest->number : 0,
                                      .server_started = state->date_of_start,
                                      .was_restored = tenant->was_restored};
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
