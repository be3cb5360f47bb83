#include "server/state/progress.h"

#include "server/state/tenants.h"
#include "server/stated_limits.h"

#include <stdlib.h>

struct progress *progress_find(const struct tenant *tenant, const struct entry *task) {
    struct progress *progress = map_find(&tenant->progress, task->link.key);
    return progress && progress->task == task ? progress : NULL;
}

struct progress *progress_get(struct state *state, struct tenant *tenant, struct entry *task,
                              struct diagnostics *diag) {
    struct progress *progress = progress_find(tenant, task);
    if (progress)
        return progress;
    /* An incoming change may have replaced the task, and not yet have restarted it. */
    if (tenant->incoming)
        progress_restart(state, tenant, task->link.key, task);
    progress = map_add_new(&tenant->progress, task->link.key, sizeof *progress);
    if (!progress) {
        FAIL_NO_MEMORY(diag);
        return NULL;
    }
    progress->task = task;
    task->was_used = true;
    return progress;
}

void progress_log_finding(struct state *state, struct finding_log *log, size_t limit,
                          const struct finding *finding) {
    size_t before = log->notes.count;
    bool has_room = before < limit && state->logged_findings < MAX_NOTED_FINDINGS;
    finding_log_add(log, finding, has_room);
    state->logged_findings += log->notes.count - before;
}

static void log_for_tenant(void *context, const struct finding *finding) {
    struct state *state = context;
    struct tenant *tenant = map_find(&state->tenants, finding->tenant);
    progress_log_finding(state, &tenant->findings, MAX_TENANT_FINDINGS, finding);
}

static void keep_finding(void *context, const struct finding *finding) {
    struct state *state = context;
    progress_log_finding(state, &state->findings_of_reset_tenants, MAX_NOTED_FINDINGS, finding);
}

struct finding_sink progress_keeper(struct state *state) {
    return (struct finding_sink){keep_finding, state};
}

static struct polled_task polled(const char *tenant, const struct entry *task,
                                 const struct polling *polling) {
    return (struct polled_task){tenant, task->link.key, &task->script, polling};
}

void progress_restart(struct state *state, struct tenant *tenant, const char *id,
                      const struct entry *current) {
    struct progress *progress = map_find(&tenant->progress, id);
    if (!progress || progress->task == current)
        return;
    struct polled_task task = polled(tenant->link.key, progress->task, &progress->polling);
    conduct_check_excess(&task, (struct finding_sink){log_for_tenant, state});
    map_remove(&tenant->progress, &progress->link);
    free(progress);
}

static void report_if_unused(const char *tenant, const struct entry *entry,
                             struct finding_sink sink) {
    static const struct polling never_polled;
    if (entry->script.expect.min_polls <= 0 || entry->was_used)
        return;
    struct polled_task task = polled(tenant, entry, &never_polled);
    conduct_check_shortfall(&task, sink);
}

static void report_polled(const char *tenant, const struct progress *progress,
                          struct finding_sink sink) {
    struct polled_task task = polled(tenant, progress->task, &progress->polling);
    conduct_check_excess(&task, sink);
    conduct_check_shortfall(&task, sink);
}

void progress_report_unchanged(const struct tenant *tenant, struct finding_sink sink) {
    finding_log_read(&tenant->findings, tenant->link.key, sink);
    MAP_EACH (struct progress, progress, &tenant->progress) {
        report_polled(tenant->link.key, progress, sink);
    }
}

void progress_report(struct state *state, const struct tenant *tenant, struct finding_sink sink) {
    const char *name = tenant->link.key;
    size_t done = 0;
    finding_log_read(&tenant->findings, name, sink);
    MAP_EACH (struct progress, progress, &tenant->progress) {
        report_polled(name, progress, sink);
        state_yield(state, ++done);
    }
    MAP_EACH (struct entry, entry, &tenant->changes.of[KIND_TASK]) {
        report_if_unused(name, entry, sink);
        state_yield(state, ++done);
    }
}

void progress_report_base_set(struct state *state, const struct tenant *tenant, const char *name,
                              struct finding_sink sink) {
    size_t done = 0;
    MAP_EACH (struct entry, entry, &state->base.of[KIND_TASK]) {
        if (!layer_find(&tenant->changes, KIND_TASK, entry->link.key))
            report_if_unused(name, entry, sink);
        state_yield(state, ++done);
    }
}
