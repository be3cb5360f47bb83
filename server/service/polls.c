#include "server/service/polls.h"

#include "contract/text/dates.h"
#include "server/service/crawlers.h"
#include "server/service/report.h"
#include "server/state/tenants.h"

#include <stdlib.h>

/* The timers of some runtimes fire a little early. */
#define TIMER_SLACK (WDS_TICKS_PER_SEC / 200)

static struct task_view view_at(struct outline *task, size_t step, uint64_t polls) {
    return (struct task_view){task->link.key,         task->url, task, step,
                              task->steps[step].plan, polls,     NULL};
}

struct task_view task_view_of(const struct tenant *tenant, struct outline *task, wds_date now) {
    const struct progress *progress = map_find(&tenant->progress, task->link.key);
    return progress ? view_at(task, script_peek(&progress->polling.position, task, now),
                              progress->polling.polls)
                    : view_at(task, 0, 0);
}

bool task_peek(struct task_view *out, const struct call *call, const char *id) {
    const struct tenant *tenant = tenant_view(call->world, call->tenant);
    struct outline *task = tenant_find(call->world, tenant, KIND_TASK, id);
    if (!task)
        return crawler_find_item(out, call, id, false);
    *out = task_view_of(tenant, task, tenant_now(call->world, tenant));
    return true;
}

bool task_poll(struct task_view *out, const struct call *call, const char *id) {
    struct tenant *tenant = tenant_get(call->world, call->tenant, call->diag);
    if (!tenant)
        return false;
    struct progress *progress = map_find(&tenant->progress, id);
    if (!progress) {
        struct outline *task = tenant_find(call->world, tenant, KIND_TASK, id);
        if (!task)
            return crawler_find_item(out, call, id, true);
        if (!(progress = map_add_new(&tenant->progress, id, sizeof *progress)))
            return FAIL_NO_MEMORY(call->diag);
        progress->task = task;
        task->was_used = true;
    }
    size_t step =
        conduct_count_poll(&progress->polling, progress->task, tenant_now(call->world, tenant));
    *out = view_at(progress->task, step, progress->polling.polls);
    return true;
}

void task_asked_to_wait(const struct call *call, const struct task_view *view,
                        const char *retry_after) {
    const struct tenant *tenant = tenant_view(call->world, call->tenant);
    struct progress *progress = map_find(&tenant->progress, view->id);
    bool runs = !tenant->clock.frozen;
    wds_date sent =
        date_add_seconds(tenant_now(call->world, tenant), runs ? view->plan.delay_ms / 1e3 : 0);
    double seconds = date_retry_after_seconds(retry_after, sent);
    if (!progress || seconds <= 0)
        return;
    progress->polling.told_at = sent;
    progress->polling.not_before = date_add_seconds(sent, seconds) - (runs ? TIMER_SLACK : 0);
}

void progress_forget(struct world *world, struct tenant *tenant, const char *id) {
    struct progress *progress = map_find(&tenant->progress, id);
    if (!progress)
        return;
    report_settle_task(world, tenant, progress);
    map_remove(&tenant->progress, &progress->link);
    free(progress);
}
